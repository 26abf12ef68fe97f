-- SPDX-License-Identifier: Apache-2.0
-- Types and helpers that the on-chip monitors' parts share.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;

package chip_pkg is

  subtype chip_index_t is std_ulogic_vector(CHIP_INDEX_BITS - 1 downto 0);

  subtype chip_task_t is unsigned(CHIP_TASK_BITS - 1 downto 0);

  subtype chip_depth_t is unsigned(3 downto 0);

  -- Who has the CPU: a task, and below it the number of interrupts that are running on its stack.

  subtype chip_owner_t is unsigned(CHIP_TASK_BITS + chip_depth_t'high downto 0);

  subtype chip_state_t is std_ulogic_vector(CHIP_STATE_CYCLE + CHIP_STAMP_BITS - 1 downto 0);

  type chip_states_t is array (natural range <>) of chip_state_t;

  -- One cycle, as all monitors see it. A trap comes after the cycle's other events.

  type chip_moment_t is record
    live    : std_ulogic;   -- Its events count.
    passes  : std_ulogic;   -- The cycle before was live, so time advances.
    earlier : chip_owner_t; -- Of the cycle before.
    owner   : chip_owner_t; -- After the other events,
    later   : chip_owner_t; -- and after the trap.
  end record chip_moment_t;

  -- The bits of a monitor's events: its A, its B, and an access to the variable of its B.
  constant EVENT_A     : natural := 0;
  constant EVENT_B     : natural := 1;
  constant EVENT_TOUCH : natural := 2;

  -- The bits of what a monitor asks of the tally.
  constant ORDER_START : natural := 0;
  constant ORDER_STOP  : natural := 1;
  constant ORDER_FIRST : natural := 2; -- The start comes before the stop.

  subtype chip_feed_t is std_ulogic_vector(CHIP_FEED_WANTED downto CHIP_FEED_BUSY);

  type words_t is array (natural range <>) of word_t;

  -- An access to one register. A read's value comes in the next cycle, and then stays.

  type chip_access_t is record
    valid : std_ulogic;
    write : std_ulogic;
    index : chip_index_t;
    data  : word_t;
  end record chip_access_t;

  constant CHIP_NO_ACCESS : chip_access_t := ('0', '0', (others => '0'), (others => '0'));

  function chip_index (number : natural) return chip_index_t;

  function stores (request : chip_access_t; number : natural) return boolean;

  -- Whether a request is for one of the 2 ** bits registers from `first` on.

  function addresses (request : chip_access_t; first : natural; bits : natural) return std_ulogic;

  -- GHDL 2.0 misplaces a constant's bits in a word that other branches assign in part.

  function widened (bits : std_ulogic_vector) return word_t;

  -- The bit at a position. It is '0' past the end.

  function pick (bits : std_ulogic_vector; position : std_ulogic_vector) return std_ulogic;

end package chip_pkg;

package body chip_pkg is

  function chip_index (number : natural) return chip_index_t is
  begin
    return std_ulogic_vector(to_unsigned(number, CHIP_INDEX_BITS));
  end function chip_index;

  function stores (request : chip_access_t; number : natural) return boolean is
  begin
    return request.valid = '1' and request.write = '1' and request.index = chip_index(number);
  end function stores;

  function addresses (request : chip_access_t; first : natural; bits : natural) return std_ulogic is
    constant BASE : chip_index_t := chip_index(first);
  begin
    return request.valid and
           to_logic(request.index(BASE'high downto bits) = BASE(BASE'high downto bits));
  end function addresses;

  function widened (bits : std_ulogic_vector) return word_t is
  begin
    return word_t(resize(unsigned(bits), word_t'length));
  end function widened;

  function pick (bits : std_ulogic_vector; position : std_ulogic_vector) return std_ulogic is
    variable padded : word_t;
  begin
    padded := widened(bits);
    return padded(to_integer(unsigned(position)));
  end function pick;

end package body chip_pkg;
