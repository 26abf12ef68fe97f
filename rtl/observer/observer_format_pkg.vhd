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
  constant REGISTER_PARITY : natural := 4;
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
  constant SOURCE_BACK_BITS : natural := 6;
  constant TARGET_BACK_BITS : natural := 7;
  constant HEAD_JUMP : natural := 192;
  constant HEAD_WHOLE : natural := 216;
  constant HEAD_LOST : natural := 220;
  constant HEAD_END : natural := 221;
  constant HEAD_CLOSE : natural := 222;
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

end package observer_format_pkg;
