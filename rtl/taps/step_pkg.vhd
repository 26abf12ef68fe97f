-- SPDX-License-Identifier: Apache-2.0
-- What every tap gives, whatever its bus: at most one step a clock.
--
-- A step is a valid flag, a kind and an address. An access also has a detail and a value, which
-- lies in its little-endian byte lanes. A code step's origin is the address of the code step before
-- it. A step bears the time of the last earlier cycle in which the tap raised its stamp output.
--
-- These travel as separate signals, because Verilator is slow on records wider than 64 bits.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

package step_pkg is

  subtype word_t is std_ulogic_vector(31 downto 0);

  subtype halfwords_t is std_ulogic_vector(31 downto 1); -- An address of code.

  subtype cycle_t is std_ulogic_vector(63 downto 0);

  subtype kind_t is std_ulogic_vector(3 downto 0);

  -- Of an access: the master in bits 5 to 2, and log2 of the size in bits 1 to 0.

  subtype detail_t is std_ulogic_vector(5 downto 0);

  constant KIND_NONE      : kind_t := "0000";
  constant KIND_READ      : kind_t := "0100";
  constant KIND_WRITE     : kind_t := "0101";
  constant KIND_OPEN      : kind_t := "0110"; -- Or'ed into an access that the stop cut short.
  constant KIND_STEP      : kind_t := "1000"; -- Reached with no break.
  constant KIND_FETCH     : kind_t := "1001"; -- Fetched with no break. It may never run.
  constant KIND_INTERRUPT : kind_t := "1010";
  constant KIND_EXCEPTION : kind_t := "1011";
  constant KIND_JUMP      : kind_t := "1100";
  constant KIND_ORIGIN    : kind_t := "1101"; -- Only names the next step's origin.

  -- The observer's own entries in its buffer.
  constant KIND_LOST : kind_t := "0001";
  constant KIND_END  : kind_t := "0010";
  constant KIND_TICK : kind_t := "0011"; -- Ends a frame, which may be empty.

  constant SIZE_SCATTERED : std_ulogic_vector(1 downto 0) := "11"; -- Bytes of one word.

  -- A big-endian bus's data, moved to the lanes where a little-endian bus would have that value.

  function little_lanes (data : word_t; size : std_ulogic_vector(1 downto 0)) return word_t;

  -- Whether b = a + carry. Each carry follows from the two bits below it, so this needs no adder.

  function follows (a : halfwords_t; carry : std_ulogic; b : halfwords_t) return boolean;

  function is_code (kind : kind_t) return boolean;

  function is_access (kind : kind_t) return boolean;

  function is_open (kind : kind_t) return boolean;

  function to_logic (condition : boolean) return std_ulogic;

end package step_pkg;

package body step_pkg is

  function little_lanes (data : word_t; size : std_ulogic_vector(1 downto 0)) return word_t is
    variable result : word_t;
  begin
    result := data;
    if size = "00" then
      result := data(7 downto 0) & data(15 downto 8) & data(23 downto 16) & data(31 downto 24);
    elsif size = "01" then
      result := data(15 downto 0) & data(31 downto 16);
    end if;
    return result;
  end function little_lanes;

  function follows (a : halfwords_t; carry : std_ulogic; b : halfwords_t) return boolean is
    variable carries : std_ulogic_vector(a'length downto 0);
  begin
    carries := (a and not b) & carry;
    return (a xor b) = carries(a'length - 1 downto 0);
  end function follows;

  function is_code (kind : kind_t) return boolean is
  begin
    return kind(3) = '1';
  end function is_code;

  function is_access (kind : kind_t) return boolean is
  begin
    return kind(3 downto 2) = "01";
  end function is_access;

  function is_open (kind : kind_t) return boolean is
  begin
    return kind(3 downto 1) = KIND_OPEN(3 downto 1);
  end function is_open;

  function to_logic (condition : boolean) return std_ulogic is
  begin
    if condition then
      return '1';
    end if;
    return '0';
  end function to_logic;

end package body step_pkg;
