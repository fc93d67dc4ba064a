"""What a study is, what it is given and what it hands back."""
