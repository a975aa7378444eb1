"""The process that holds PocketSphinx: python -m cytrain.decoding.server SOCKET...

It loads the decoder once and forks a worker for each socket. A worker forks again for each
utterance, since a used decoder remembers things, such as its last best Gaussians, that would make a
result depend on what that worker had before. This process has no threads, so forking is safe.

The first socket brings the decoder's arguments, which are answered with None once it has loaded. Then
all bring cepstra, and get (exit status, result, log). A worker ends when its socket closes.
"""

from __future__ import annotations

import math
import os
import pickle
import sys
import tempfile
import traceback
from multiprocessing.connection import Connection
from typing import IO, Any

from pocketsphinx import Decoder


def recognise(decoder: Decoder, cepstra: bytes) -> tuple[str, int, list[tuple[Any, ...]]]:
    """Return the text, its score, and each word's label, frames and two scores."""

    def logarithm(probability: float) -> int:
        # The package turns PocketSphinx's integer scores into probabilities, which may underflow.
        return round(math.log(max(probability, math.ulp(0)), decoder.config["logbase"]))

    decoder.start_utt()
    decoder.process_cep(cepstra, full_utt=True)
    decoder.end_utt()
    best = decoder.hyp()
    words = [
        (word.word, word.start_frame, word.end_frame, *map(logarithm, (word.ascore, word.lscore)))
        for word in decoder.seg() or ()
    ]
    return (best.hypstr, logarithm(best.score), words) if best else ("", 0, words)


def answer(decoder: Decoder, cepstra: bytes) -> tuple[int, Any, bytes]:
    with tempfile.TemporaryFile(dir=".") as result, tempfile.TemporaryFile(dir=".") as log:
        if (child := os.fork()) == 0:
            status = 1
            try:
                os.dup2(log.fileno(), sys.stderr.fileno())
                pickle.dump(recognise(decoder, cepstra), result)
                result.flush()
                status = 0
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return status, None if status else pickle.loads(_contents(result)), _contents(log)


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def main(sockets: list[Connection]) -> None:
    own = sockets.pop(0)
    decoder = Decoder(**own.recv())
    own.send(None)
    while sockets:
        other = sockets.pop()
        if os.fork() == 0:
            # A socket that stayed open here would hide its own worker's death from the client.
            for socket in (own, *sockets):
                socket.close()
            own, sockets = other, []
        else:
            other.close()
    while True:
        own.send(answer(decoder, own.recv_bytes()))


if __name__ == "__main__":
    try:
        main([Connection(int(number)) for number in sys.argv[1:]])
    except (EOFError, ConnectionError):
        pass
