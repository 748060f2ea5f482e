"""Memory outside the FPGA: the port that a core sees, the controllers behind it, and models of the memory."""
