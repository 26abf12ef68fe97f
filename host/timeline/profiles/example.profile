# The example kernel, in target/kernel/.
name = example
symbols = kernel_current, kernel_start
current = kernel_current
adopts_main = yes
task = struct kernel_task
pools = __heap_start..__heap_end
created = self
task_name = name
priority = base_priority
state = state
ready = 1
mutex = 2
idle = idle
