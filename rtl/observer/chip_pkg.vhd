-- SPDX-License-Identifier: Apache-2.0
-- Types and helpers that the on-chip monitors' parts share.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;

package chip_pkg is

  subtype chip_index_t is std_ulogic_vector(CHIP_INDEX_BITS - 1 downto 0);

  subtype chip_depth_t is unsigned(3 downto 0);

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

end package body chip_pkg;
