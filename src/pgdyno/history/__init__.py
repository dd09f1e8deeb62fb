"""What a server's logged checkpoints show, and the unmeasured advice from them."""
