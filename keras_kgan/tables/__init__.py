"""All that is particular to tables: their files, cells, columns, units and generators."""
