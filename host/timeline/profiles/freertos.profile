# FreeRTOS on one core. A task is ready while it is in one of the ready lists.
name = FreeRTOS
symbols = pxCurrentTCB, pxReadyTasksLists
current = pxCurrentTCB
task = struct tskTaskControlBlock, struct xSTATIC_TCB
pools = ucHeap, __heap_start..__heap_end
created = xStateListItem.pvOwner
task_name = pcTaskName
priority = uxBasePriority, uxPriority
state = xStateListItem.pxContainer, xStateListItem.pvContainer
ready = pxReadyTasksLists
unsettled = 0
mutex_after = xTaskPriorityInherit, vTaskPriorityInherit
handlers = xTaskIncrementTick
idle = IDLE
