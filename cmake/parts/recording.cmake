# Targets of this part; folded into the top file when it is done.
