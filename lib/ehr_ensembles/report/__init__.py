"""From tidy tables to figures, tables and sentences, under the disclosure rules."""
