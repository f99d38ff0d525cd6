"""How a tool is declared, called and paged."""
