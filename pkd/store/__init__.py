"""The project on disk: its files, settings, journal, packs and git repository."""
