-- SPDX-License-Identifier: Apache-2.0
-- Turns an access on a bus with byte strobes into a step, a cycle after it ends.
--
-- Strobes that select no aligned byte, halfword or word give a write of SIZE_SCATTERED, or a read
-- of the whole word. A write with none is no access.

library ieee;
  use ieee.std_logic_1164.all;
  use work.step_pkg.all;

entity access_tap is
  generic (
    BIG_ENDIAN : boolean
  );
  port (
    clk_i     : in    std_ulogic;
    done_i    : in    std_ulogic;
    lost_i    : in    std_ulogic; -- Something ended, but what it was is no longer known.
    write_i   : in    std_ulogic;
    address_i : in    std_ulogic_vector(31 downto 2);
    strobes_i : in    std_ulogic_vector(3 downto 0);
    master_i  : in    std_ulogic_vector(3 downto 0);
    data_i    : in    word_t;
    kind_o    : out   kind_t;
    address_o : out   word_t;
    detail_o  : out   detail_t;
    value_o   : out   word_t
  );
end entity access_tap;

architecture rtl of access_tap is

begin

  convert : process (clk_i) is
    variable bytes : std_ulogic_vector(3 downto 0); -- In order of address, from the right.
    variable size : std_ulogic_vector(1 downto 0);
    variable offset : std_ulogic_vector(1 downto 0);
  begin
    if rising_edge(clk_i) then
      kind_o <= KIND_NONE;
      if done_i = '1' then
        bytes  := strobes_i(0) & strobes_i(1) & strobes_i(2) & strobes_i(3) when BIG_ENDIAN else
                 strobes_i;
        offset := "00";
        if bytes = "0001" or bytes = "0010" or bytes = "0100" or bytes = "1000" then
          size   := "00";
          offset := (bytes(3) or bytes(2)) & (bytes(3) or bytes(1));
        elsif bytes = "0011" or bytes = "1100" then
          size   := "01";
          offset := bytes(2) & '0';
        else
          size := '1' & (write_i and to_logic(bytes /= "1111"));
        end if;

        if write_i = '0' then
          kind_o <= KIND_READ;
        elsif bytes /= "0000" then
          kind_o <= KIND_WRITE;
        end if;
        address_o <= address_i & offset;
        detail_o  <= master_i & size;
        value_o   <= little_lanes(data_i, size) when BIG_ENDIAN else data_i;
      end if;
      if lost_i = '1' then
        kind_o <= KIND_LOST;
      end if;
    end if;
  end process convert;

end architecture rtl;
