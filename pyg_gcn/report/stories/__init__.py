"""What the report tells of each task: its words, its tables and its picture of the graph."""
