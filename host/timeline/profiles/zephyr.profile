# Zephyr on one core. A thread is ready unless it is a dummy, pending, sleeping, dead or suspended.
name = Zephyr
symbols = _kernel, z_main_thread, z_idle_threads
current = _kernel.cpus[0].current
task = struct k_thread
created = join_queue.waitq.head -> join_queue.waitq
task_name = name
priority = base.prio
urgent = low
state = base.thread_state
ready = 0/0x1f
mutex_inside = z_impl_k_mutex_lock
handlers = sys_clock_announce
idle = idle, idle 00, z_idle_threads
