from channels.conftest import model

__all__ = ["model"]
