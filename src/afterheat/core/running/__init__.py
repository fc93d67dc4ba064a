"""Running a study, asking a model and making a workspace, from every interface."""
