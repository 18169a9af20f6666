"""What a problem tells the general tools. Start at `problem.Problem`."""
