class Scorer:
    frames: int

class Collector: ...
