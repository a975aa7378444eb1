from array import array

LOOPS: object

def exponentials(logs: array[float], values: array[float]) -> None: ...
