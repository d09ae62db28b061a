"""Support code for generated bindings. The generator copies it into everything that it writes."""
