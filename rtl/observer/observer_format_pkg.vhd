-- SPDX-License-Identifier: Apache-2.0
-- Generated from rtl/observer/format.txt by rtl/observer/generate.cmake.

package observer_format_pkg is

  -- Identity
  constant VERSION : natural := 1;
  constant ANSWER_BYTES : natural := 16;
  constant ANSWER_VERSION : natural := 9;
  constant ANSWER_INDEX_BITS : natural := 10;
  constant ANSWER_RANGES : natural := 11;
  constant ANSWER_BUFFER_BITS : natural := 12;
  constant ANSWER_RETIRE_TAP : natural := 13;
  constant ANSWER_MARKED : natural := 14;
  constant ANSWER_PC_ONLY : natural := 15;

  -- Commands
  constant OPERAND_BITS : natural := 7;
  constant COMMAND_IDENTIFY : natural := 128;
  constant COMMAND_CLEAR : natural := 129;
  constant COMMAND_SLOT : natural := 130;
  constant COMMAND_START : natural := 131;
  constant COMMAND_STOP : natural := 132;
  constant COMMAND_REGISTER : natural := 192;

  -- Registers
  constant REGISTER_MODE : natural := 0;
  constant REGISTER_TIME_LOW : natural := 2;
  constant REGISTER_TIME_HIGH : natural := 3;
  constant TIME_BITS : natural := 48;
  constant REGISTER_PARITY : natural := 4;
  constant REGISTER_CHIP_INDEX : natural := 6;
  constant REGISTER_CHIP_DATA : natural := 7;
  constant REGISTER_CHIP_REPORT : natural := 8;
  constant REGISTER_SIEVE : natural := 9;
  constant SIEVE_WAIT : natural := 0;
  constant SIEVE_MUTE : natural := 1;
  constant SIEVE_KEEP : natural := 2;
  constant SIEVE_KEEP_BITS : natural := 9;
  constant REGISTER_AWAIT : natural := 10;
  constant REGISTER_SEED : natural := 16;
  constant SEEDS_PER_WAY : natural := 8;
  constant TURNS_0 : natural := 20402789;
  constant TURNS_1 : natural := 105980983;
  constant REGISTER_RANGE : natural := 32;
  constant RANGE_FIRST : natural := 0;
  constant RANGE_LAST : natural := 1;
  constant RANGE_FLAGS : natural := 2;
  constant RANGE_STRIDE : natural := 4;
  constant MODE_RETIRE : natural := 0;
  constant MODE_FLOW : natural := 1;

  -- Flags
  constant FLAG_ORIGIN : natural := 0;
  constant FLAG_DIRECT : natural := 2;
  constant FLAG_TO : natural := 3;
  constant FLAG_PASS : natural := 4;
  constant FLAG_READ : natural := 5;
  constant FLAG_WRITE : natural := 6;
  constant FLAG_BITS : natural := 7;
  constant ORIGIN_JUMP : natural := 1;
  constant ORIGIN_CALL_2 : natural := 2;
  constant ORIGIN_CALL_4 : natural := 3;

  -- Frames
  constant SYNC_0 : natural := 215;
  constant SYNC_1 : natural := 199;
  constant EPOCH_BITS : natural := 21;
  constant FRAME_RECORDS : natural := 512;
  constant PAGE_BITS : natural := 16;
  constant STACK_BITS : natural := 8;

  -- Records
  constant DISTANCE_BITS : natural := 6;
  constant DISTANCE_BACK_BITS : natural := 4;
  constant SOURCE_BACK_BITS : natural := 6;
  constant TARGET_BACK_BITS : natural := 7;
  constant HEAD_JUMP : natural := 192;
  constant HEAD_WHOLE : natural := 216;
  constant HEAD_LOST : natural := 220;
  constant HEAD_END : natural := 221;
  constant HEAD_CLOSE : natural := 222;
  constant HEAD_OPEN : natural := 223;
  constant HEAD_ACCESS : natural := 224;
  constant SOURCE_NEAR : natural := 0;
  constant SOURCE_PAGE : natural := 1;
  constant SOURCE_FAR : natural := 2;
  constant TARGET_DIRECT : natural := 0;
  constant TARGET_RETURN : natural := 1;
  constant TARGET_NEAR : natural := 2;
  constant TARGET_PAGE : natural := 3;
  constant TARGET_FAR : natural := 4;
  constant TARGET_STEP : natural := 5;
  constant TARGET_FETCH : natural := 6;
  constant WHOLE_STEP : natural := 0;
  constant WHOLE_FETCH : natural := 1;
  constant WHOLE_INTERRUPT : natural := 2;
  constant WHOLE_EXCEPTION : natural := 3;
  constant ACCESS_SHAPE : natural := 0;
  constant ACCESS_FAR : natural := 2;
  constant ACCESS_MASTER : natural := 3;
  constant ACCESS_WRITE : natural := 4;

  -- Chip
  constant CHIP_INDEX_BITS : natural := 14;
  constant CHIP_MAGIC : natural := 1113145600;
  constant CHIP_IDENTITY : natural := 0;
  constant CHIP_CONTROL : natural := 1;
  constant CHIP_PENDING : natural := 2;
  constant CHIP_INTERRUPTING : natural := 3;
  constant CHIP_ALARMING : natural := 4;
  constant CHIP_STARTING : natural := 5;
  constant CHIP_STOPPING : natural := 6;
  constant CHIP_FAILED : natural := 7;
  constant CHIP_DOUBTED : natural := 8;
  constant CHIP_FEED : natural := 9;
  constant CHIP_FEED_BUSY : natural := 0;
  constant CHIP_FEED_WANTED : natural := 1;
  constant CHIP_FEED_DONE : natural := 8;
  constant CHIP_CONTROL_RUN : natural := 0;
  constant CHIP_CONTROL_RETIRE : natural := 1;
  constant CHIP_CONTROL_PRIME : natural := 2;
  constant CHIP_CONTROL_CLEAR : natural := 3;
  constant CHIP_CONTROL_BUSY : natural := 4;
  constant CHIP_TASK : natural := 10;
  constant CHIP_TASK_ADOPTS : natural := 0;
  constant CHIP_TASK_BITS : natural := 4;
  constant CHIP_CODE : natural := 4096;
  constant CHIP_CODE_SLOTS : natural := 256;
  constant CHIP_CODE_TURN : natural := 3;
  constant CHIP_CODE_FOLLOWED : natural := 0;
  constant CHIP_CODE_TAIL : natural := 1;
  constant CHIP_CODE_LOOP : natural := 2;
  constant CHIP_CODE_RESUME : natural := 3;
  constant CHIP_CODE_SWITCH : natural := 4;
  constant CHIP_CODE_STRAY : natural := 5;
  constant CHIP_CODE_TAG : natural := 6;
  constant CHIP_DATA : natural := 512;
  constant CHIP_DATA_WORD : natural := 0;
  constant CHIP_DATA_LOW : natural := 1;
  constant CHIP_DATA_HIGH : natural := 2;
  constant CHIP_DATA_FLAGS : natural := 3;
  constant CHIP_DATA_READ : natural := 4;
  constant CHIP_DATA_WRITE : natural := 5;
  constant CHIP_DATA_COMPARES : natural := 6;
  constant CHIP_DATA_FLOAT : natural := 7;
  constant CHIP_DATA_OUTSIDE : natural := 8;
  constant CHIP_DATA_HOLDS : natural := 9;
  constant CHIP_MONITOR : natural := 1024;
  constant CHIP_MONITOR_STRIDE : natural := 16;
  constant CHIP_MONITOR_MODE : natural := 0;
  constant CHIP_MONITOR_LOW : natural := 1;
  constant CHIP_MONITOR_HIGH : natural := 2;
  constant CHIP_AGE_TAPS : natural := 4194311;
  constant CHIP_MONITOR_STATE : natural := 3;
  constant CHIP_MONITOR_TRIGGERS : natural := 4;
  constant CHIP_MONITOR_CYCLE : natural := 5;
  constant CHIP_MONITOR_COUNT : natural := 8;
  constant CHIP_MONITOR_LEAST : natural := 9;
  constant CHIP_MONITOR_MOST : natural := 10;
  constant CHIP_MONITOR_SUM : natural := 11;
  constant CHIP_LINE_BITS : natural := 5;
  constant CHIP_SOURCE_ENTER : natural := 1;
  constant CHIP_SOURCE_EXIT : natural := 2;
  constant CHIP_SOURCE_HIT : natural := 3;
  constant CHIP_SOURCE_ACCESS : natural := 4;
  constant CHIP_SOURCE_HOLDS : natural := 5;
  constant CHIP_SOURCE_TRUE : natural := 6;
  constant CHIP_MODE_TIMED : natural := 16;
  constant CHIP_MODE_NESTED : natural := 17;
  constant CHIP_MODE_PAUSES : natural := 18;
  constant CHIP_MODE_PATIENT : natural := 19;
  constant CHIP_MODE_START_FIRST : natural := 20;
  constant CHIP_MODE_UNORDERED : natural := 21;
  constant CHIP_MODE_ONCE : natural := 22;
  constant CHIP_MODE_TALLY : natural := 23;
  constant CHIP_MODE_LEAST : natural := 24;
  constant CHIP_MODE_PROMPT : natural := 25;
  constant CHIP_PATIENCE : natural := 251;
  constant CHIP_OPEN : natural := 3;
  constant CHIP_STATE_FAILED : natural := 0;
  constant CHIP_STATE_LATE : natural := 1;
  constant CHIP_STATE_ASTRAY : natural := 2;
  constant CHIP_STATE_TORN : natural := 3;
  constant CHIP_STATE_CROWDED : natural := 4;
  constant CHIP_STATE_UNTIMED : natural := 5;
  constant CHIP_STATE_SHARED : natural := 6;
  constant CHIP_STATE_SWAMPED : natural := 7;
  constant CHIP_STATE_WAITING : natural := 8;
  constant CHIP_STATE_CYCLE : natural := 9;
  constant CHIP_STAMP_BITS : natural := 6;
  constant CHIP_HISTOGRAM : natural := 8192;
  constant CHIP_BUCKETS : natural := 256;
  constant CHIP_TABLE_WORDS : natural := 1280;

  -- Serial link
  constant LIMIT_BITS : natural := 47;
  constant LIMIT_TAP : natural := 5;
  constant ESCAPE : natural := 223;
  constant ESCAPE_CONSOLE : natural := 128;
  constant ESCAPE_ENDING : natural := 129;
  constant QUIET_BIT_TIMES : natural := 512;
  constant STATUS_DIGITS : natural := 6;
  constant STATUS_STARTED : natural := 0;
  constant STATUS_OVER : natural := 1;
  constant STATUS_LIMITED : natural := 2;
  constant STATUS_HALTED : natural := 3;
  constant STATUS_OVERRUN : natural := 4;
  constant STATUS_LOADER : natural := 5;
  constant STATUS_REFUSED : natural := 6;

  -- Loader
  constant COMMAND_LOAD_ERASE : natural := 144;
  constant COMMAND_LOAD_ADDRESS : natural := 145;
  constant COMMAND_LOAD_WORD : natural := 146;
  constant COMMAND_LOAD_ENTRY : natural := 147;
  constant ENDING_BYTES : natural := 19;
  constant ENDING_EXITED : natural := 0;
  constant ENDING_TRAPPED : natural := 1;
  constant ENDING_OVERFLOW : natural := 2;
  constant ENDING_EXIT_CODE : natural := 1;
  constant ENDING_CAUSE : natural := 3;
  constant ENDING_PC : natural := 7;
  constant ENDING_VALUE : natural := 11;
  constant ENDING_CHECK : natural := 15;

end package observer_format_pkg;
