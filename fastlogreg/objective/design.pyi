class Design:
    n_rows: int
    n_columns: int
    n_entries: int
    nbytes: int
    dense: bool
    n_jobs: int | None
