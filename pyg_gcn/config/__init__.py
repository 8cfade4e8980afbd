"""What a job asks for. Nothing here imports torch."""
