-- SPDX-License-Identifier: Apache-2.0
-- Types and helpers that the observer's parts share.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.observer_format_pkg.all;

package observer_pkg is

  subtype octet_t is std_ulogic_vector(7 downto 0);

  subtype flags_t is std_ulogic_vector(FLAG_BITS - 1 downto 0);

  -- A way's bit, a halfword address as index and tag, and flags.

  subtype operand_t is std_ulogic_vector(31 + FLAG_BITS downto 0);

  -- The writes that commands make, in the link clock's domain.

  type setting_t is record
    operand        : operand_t;
    number         : std_ulogic_vector(5 downto 0); -- Of a register.
    write_register : std_ulogic;
    write_slot     : std_ulogic;
    clear_slots    : std_ulogic;                    -- Write the slot in both ways.
  end record setting_t;

  -- The bytes that a packet may hold, in the order in which they are sent.
  constant AT_HEAD     : natural := 0;
  constant AT_MASTER   : natural := 1;
  constant AT_VALUE    : natural := 2;
  constant AT_ADDRESS  : natural := 6;
  constant AT_DELTA    : natural := 10;
  constant AT_CLOSE    : natural := 13;
  constant AT_CHECK    : natural := 14;
  constant AT_SYNC     : natural := 18;
  constant AT_SEQUENCE : natural := 20;
  constant AT_EPOCH    : natural := 22;

  subtype packet_t is std_ulogic_vector(AT_EPOCH + 5 downto 0);

  function writes (setting : setting_t; number : natural) return boolean;

  function octet (value : natural) return octet_t;

  -- The fewest address bits that reach `count` places, but no fewer than `least`.

  function bits_for (count : positive; least : positive) return positive;

end package observer_pkg;

package body observer_pkg is

  function writes (setting : setting_t; number : natural) return boolean is
  begin
    return setting.write_register = '1' and
           setting.number = std_ulogic_vector(to_unsigned(number, setting.number'length));
  end function writes;

  function octet (value : natural) return octet_t is
  begin
    return std_ulogic_vector(to_unsigned(value, 8));
  end function octet;

  function bits_for (count : positive; least : positive) return positive is
  begin
    for bits in least to 29 loop
      if 2 ** bits >= count then
        return bits;
      end if;
    end loop;
    return 30;
  end function bits_for;

end package body observer_pkg;
