"""What every study stands on.

`tables` reads users' files, `study` says what a study is, and `statistics` holds the methods that
studies share. `running` runs one, `results` writes what it found, and `tracking` logs that to
MLflow.
"""
