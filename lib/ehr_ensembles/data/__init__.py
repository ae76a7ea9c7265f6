"""From a source to `Records`: readers, open data and the simulator."""
