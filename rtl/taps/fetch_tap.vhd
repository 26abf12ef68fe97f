-- SPDX-License-Identifier: Apache-2.0
-- Turns the fetches of a core that does not mark its jumps into steps, a cycle after the bus
-- accepts each address. The first fetch is a jump, and so is any that does not follow the last.

library ieee;
  use ieee.std_logic_1164.all;
  use work.step_pkg.all;

entity fetch_tap is
  port (
    clk_i     : in    std_ulogic;
    rst_i     : in    std_ulogic;
    live_i    : in    std_ulogic; -- This cycle is observed.
    code_i    : in    std_ulogic; -- Fetches are wanted.
    valid_i   : in    std_ulogic;
    address_i : in    word_t;
    wide_i    : in    std_ulogic := '1'; -- A word is fetched, and not a halfword.
    kind_o    : out   kind_t;
    address_o : out   word_t
  );
end entity fetch_tap;

architecture rtl of fetch_tap is

  signal started : boolean := false;
  signal fetched : halfwords_t := (others => '0'); -- The last halfword.

begin

  follow : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      kind_o <= KIND_NONE;
      if (valid_i and live_i and code_i) = '1' then
        kind_o    <= KIND_FETCH when started and follows(fetched, '1', address_i(31 downto 1)) else
                     KIND_JUMP;
        address_o <= address_i;
        fetched   <= address_i(31 downto 2) & (address_i(1) or wide_i);
        started   <= true;
      end if;

      if rst_i = '1' then
        started <= false;
      end if;
    end if;
  end process follow;

end architecture rtl;
