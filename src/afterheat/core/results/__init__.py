"""A finished study as files: its result folder and its report."""
