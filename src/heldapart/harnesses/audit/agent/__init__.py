"""Agent and skill definitions, held to a contract."""
