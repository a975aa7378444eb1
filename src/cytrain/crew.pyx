"""`parallel.run_in_order` for jobs so short that handing over the interpreter's lock would show.

Only the calling thread runs Python. It makes jobs and reports on them a batch at a time, which also
keeps the interpreter in the processor's caches, and works beside the others in between.
"""

from functools import partial

cimport cython
from cpython.object cimport PyObject

from cytrain.buffers cimport allocate

from cytrain.parallel import start_threads

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass
    int pthread_mutex_init(pthread_mutex_t*, void*)
    int pthread_mutex_destroy(pthread_mutex_t*)
    int pthread_mutex_lock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)
    int pthread_cond_init(pthread_cond_t*, void*)
    int pthread_cond_destroy(pthread_cond_t*)
    int pthread_cond_wait(pthread_cond_t*, pthread_mutex_t*)
    int pthread_cond_broadcast(pthread_cond_t*)

cdef enum:
    JOBS_PER_WORKER = 64

cdef Py_ssize_t NEVER = 1LL << 62

cdef struct Ticket:
    size_t job  # The addresses of objects that the queue keeps alive.
    size_t worker  # Zero until the work is done.
    int desk


cdef class Job:
    """`size` says how much of the queue's room it takes."""


cdef class Worker:
    cdef int work(self, Job job, int desk) except -1 nogil:
        """Leave the result on one of DESKS desks."""
        raise NotImplementedError

    cdef int commit(self, Job job, int desk) except -1 nogil:
        """Clear the desk. Any thread may call this, but one at a time and in the jobs' order."""
        raise NotImplementedError


cdef inline void vacate(Worker worker, int desk) noexcept nogil:
    worker.busy_desks ^= 1 << desk


@cython.final
cdef class Queue:
    """A ring of jobs. Each is added, taken, committed and then reported."""

    cdef pthread_mutex_t lock
    cdef pthread_cond_t changed
    cdef list jobs, workers, failures
    cdef Ticket[::1] tickets
    cdef Py_ssize_t length, added, taken, committed, reported, size
    cdef bint is_committing, is_stopped

    def __cinit__(self, workers):
        pthread_mutex_init(&self.lock, NULL)
        pthread_cond_init(&self.changed, NULL)
        self.length = JOBS_PER_WORKER * len(workers)
        self.jobs, self.workers, self.failures = [None] * self.length, list(workers), []
        self.tickets = allocate(self.length, sizeof(Ticket), "LLi")

    def __dealloc__(self):
        pthread_cond_destroy(&self.changed)
        pthread_mutex_destroy(&self.lock)

    cdef int lead(self, jobs, report, Py_ssize_t room) except -1:
        cdef Worker worker = self.workers[0]
        cdef Py_ssize_t committed, fewest = 2 * len(self.workers), most = fewest
        cdef Job job
        while True:
            while self.added - self.reported < (most if self.size < room else fewest):
                job = next(jobs, None)
                if job is None:
                    break
                self.add(job)
            if self.added == self.reported:
                return 0
            most = min(2 * most, self.length)  # At first the others need the lock to allocate.
            with nogil:
                committed = self.serve(worker, (self.reported + self.added + 1) // 2)
            if self.failures:
                raise self.failures[0]
            while self.reported < committed:
                job = self.jobs[self.reported % self.length]
                self.jobs[self.reported % self.length] = None
                self.reported += 1
                self.size -= job.size
                report(job)

    def follow(self, Worker worker):
        try:
            with nogil:
                self.serve(worker, NEVER)
        except BaseException as failure:
            self.failures.append(failure)
            self.stop()

    cdef int add(self, Job job) except -1:
        self.jobs[self.added % self.length] = job
        self.size += job.size
        pthread_mutex_lock(&self.lock)
        self.tickets[self.added % self.length] = Ticket(<size_t><PyObject*>job, 0, 0)
        self.added += 1
        pthread_cond_broadcast(&self.changed)
        pthread_mutex_unlock(&self.lock)
        return 0

    cdef void stop(self) noexcept nogil:
        pthread_mutex_lock(&self.lock)
        self.is_stopped = True
        pthread_cond_broadcast(&self.changed)
        pthread_mutex_unlock(&self.lock)

    cdef Py_ssize_t serve(self, Worker worker, Py_ssize_t goal) except -1 nogil:
        """Work until `goal` jobs are committed or the queue stops, and return how many are."""
        cdef Ticket* ticket
        cdef Py_ssize_t committed
        pthread_mutex_lock(&self.lock)
        while self.committed < goal and not self.is_stopped:
            if self.taken == self.added or worker.busy_desks == (1 << DESKS) - 1:
                pthread_cond_wait(&self.changed, &self.lock)
                continue
            ticket = &self.tickets[self.taken % self.length]
            self.taken += 1
            while worker.busy_desks >> ticket.desk & 1:
                ticket.desk += 1
            worker.busy_desks |= 1 << ticket.desk
            pthread_mutex_unlock(&self.lock)
            worker.work(<Job><PyObject*>ticket.job, ticket.desk)
            pthread_mutex_lock(&self.lock)
            ticket.worker = <size_t><PyObject*>worker
            if not self.is_committing:  # Otherwise the thread that is will look again.
                self.commit_finished()
        committed = self.committed
        pthread_mutex_unlock(&self.lock)
        return committed

    cdef int commit_finished(self) except -1 nogil:
        """The lock is held before and after, unless this raises."""
        cdef Ticket ticket
        self.is_committing = True
        while self.committed < self.taken and not self.is_stopped:
            ticket = self.tickets[self.committed % self.length]
            if not ticket.worker:
                break
            pthread_mutex_unlock(&self.lock)
            (<Worker><PyObject*>ticket.worker).commit(<Job><PyObject*>ticket.job, ticket.desk)
            pthread_mutex_lock(&self.lock)
            vacate(<Worker><PyObject*>ticket.worker, ticket.desk)
            self.committed += 1
            pthread_cond_broadcast(&self.changed)
        self.is_committing = False
        return 0


def run_jobs(jobs, workers, report, Py_ssize_t room):
    """Give each worker a thread, and call `report` for each job in order, after its commit.

    Later jobs may have been committed too by then. The sizes of the jobs in hand add up to little
    more than `room`. The first exception stops all threads and is raised here.
    """
    cdef Queue queue = Queue(workers)
    threads = start_threads([partial(queue.follow, each) for each in workers[1:]])
    try:
        queue.lead(iter(jobs), report, room)
    except KeyboardInterrupt:
        threads.clear()  # Waiting for their jobs would only delay the exit.
        raise
    finally:
        queue.stop()
        for thread in threads:
            thread.join()
