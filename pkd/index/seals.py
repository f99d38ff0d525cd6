"""Questions about the seals of the whole project."""

from pkd.index.reader import Reader


def suspects(reader: Reader) -> list[str]:
    """The entities that may have drifted, going by the index alone."""
    return reader.column("""
        SELECT * FROM (
            SELECT id FROM seals
            EXCEPT SELECT seal.id FROM seals seal CROSS JOIN entities e ON e.id = seal.id
            WHERE newest AND seal.digest = e.digest AND NOT shadowed
        )
        UNION SELECT id FROM seals WHERE newest GROUP BY id HAVING min(digest) != max(digest)
        UNION SELECT id FROM entities WHERE shadowed AND location IS NULL
        UNION SELECT id FROM entities WHERE tampered
    """)
