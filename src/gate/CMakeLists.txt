qualify_module(gate USES campaign evidence stats steps)
