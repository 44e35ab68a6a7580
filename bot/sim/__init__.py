"""A stateful GitHub on loopback, for tests and the demo. See docs/simulator.md."""

from bot.sim.server import Simulator

__all__ = ["Simulator"]
