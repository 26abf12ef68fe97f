# RTEMS on one processor.
name = RTEMS
symbols = _Per_CPU_Information, _Thread_Information
current = _Per_CPU_Information[0].per_cpu.executing
task = struct _Thread_Control
pools = _RTEMS_tasks_Objects, _POSIX_Threads_Objects, _Thread_Objects
created = Post_switch_actions.Chain.Head.Node.next -> Post_switch_actions.Chain.Tail.Node
task_name = Object.name.name_u32
priority = Real_priority.priority
priority_shift = 1
urgent = low
state = current_state
ready = 0
mutex = 1/1
handlers = _Watchdog_Tick
idle = IDLE
