"""Other trackers' formats. Each module finds one format's files, and turns them into plain drafts."""
