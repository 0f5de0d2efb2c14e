"""Adapters, which report another framework's activity as spans. There is one package for each framework."""
