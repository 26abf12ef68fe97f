-- SPDX-License-Identifier: Apache-2.0
-- Turns retirements into steps: one to each instruction's successor, a cycle after it retires.
--
-- A handler's first instruction needs a second step, to itself. That one takes the free cycle which
-- the core must leave before it, and so bears the last cycle with a retirement or with `busy`. The
-- first instruction of all is reached in the same way, by a jump.
--
-- With PC_ONLY, nothing tells a successor but its own retirement. So every instruction is reached
-- in that second way, and a trap is a jump like any other.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.retire_pkg.all;
  use work.step_pkg.all;

entity retire_tap is
  generic (
    PC_ONLY : boolean := false -- Only valid, pc_rdata and compressed are used.
  );
  port (
    clk_i     : in    std_ulogic;
    rst_i     : in    std_ulogic;
    live_i    : in    std_ulogic; -- This cycle is observed.
    retire_i  : in    retire_t;
    valid_o   : out   std_ulogic;
    kind_o    : out   kind_t;
    address_o : out   word_t;
    stamp_o   : out   std_ulogic
  );
end entity retire_tap;

architecture rtl of retire_tap is

  signal kind      : kind_t := KIND_NONE;
  signal successor : word_t := (others => '0');
  signal arrival   : kind_t := KIND_JUMP; -- How a handler would be reached now.
  signal halfway   : word_t := (others => '0'); -- Two bytes past the last instruction.
  signal valid     : std_ulogic;
  signal busy      : std_ulogic;
  signal entering  : boolean;

begin

  valid    <= retire_i.valid and live_i;
  busy     <= retire_i.busy and live_i and to_logic(not PC_ONLY and arrival = KIND_INTERRUPT);
  entering <= valid = '1' and (PC_ONLY or retire_i.intr = '1' or arrival /= KIND_INTERRUPT);

  follow : process (clk_i) is
    variable length : unsigned(2 downto 0);
  begin
    if rising_edge(clk_i) then
      kind <= KIND_NONE;
      if valid = '1' then
        length    := "010" when retire_i.compressed = '1' else "100";
        successor <= retire_i.pc_wdata;
        arrival   <= KIND_INTERRUPT;
        if PC_ONLY then
          successor <= word_t(unsigned(retire_i.pc_rdata) + length);
          halfway   <= word_t(unsigned(retire_i.pc_rdata) + 2);
          arrival   <= KIND_STEP;
        elsif retire_i.trap = '1' then
          arrival <= KIND_EXCEPTION;
        elsif unsigned(retire_i.pc_wdata) = unsigned(retire_i.pc_rdata) + length then
          kind <= KIND_STEP;
        else
          kind <= KIND_JUMP;
        end if;
      end if;

      if rst_i = '1' then
        kind    <= KIND_NONE;
        arrival <= KIND_JUMP;
      end if;
    end if;
  end process follow;

  valid_o   <= to_logic(entering or kind /= KIND_NONE);
  kind_o    <= KIND_JUMP when PC_ONLY and retire_i.pc_rdata /= successor and
               retire_i.pc_rdata /= halfway else
               arrival when entering else
               kind;
  address_o <= retire_i.pc_rdata when entering else
               successor;
  stamp_o   <= valid or busy;

end architecture rtl;
