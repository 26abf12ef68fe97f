-- SPDX-License-Identifier: Apache-2.0
-- The integer registers: two clocked reads and one write, which a simultaneous read sees.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

-- The operands hold until the next read. The caller never writes x0.

entity core_registers is
  port (
    clk_i   : in    std_ulogic;
    rst_i   : in    std_ulogic;
    write_i : in    boolean;
    rd_i    : in    register_number_t;
    data_i  : in    word_t;
    read_i  : in    boolean;
    rs1_i   : in    register_number_t;
    rs2_i   : in    register_number_t;
    a_o     : out   word_t;
    b_o     : out   word_t
  );
end entity core_registers;

architecture rtl of core_registers is

  signal stored_a   : word_t;
  signal stored_b   : word_t;
  signal written    : word_t;
  signal bypassed_a : boolean;
  signal bypassed_b : boolean;

begin

  copy_a : entity work.soc_ram(rtl)
    generic map (ADDRESS_BITS => 5, DATA_BITS => 32)
    port map (
      clk_i => clk_i, write_i => write_i, write_address_i => rd_i, data_i => data_i,
      read_i => read_i, read_address_i => rs1_i, data_o => stored_a
    );

  copy_b : entity work.soc_ram(rtl)
    generic map (ADDRESS_BITS => 5, DATA_BITS => 32)
    port map (
      clk_i => clk_i, write_i => write_i, write_address_i => rd_i, data_i => data_i,
      read_i => read_i, read_address_i => rs2_i, data_o => stored_b
    );

  bypass : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (read_i) then
        written    <= data_i;
        bypassed_a <= write_i and rd_i = rs1_i;
        bypassed_b <= write_i and rd_i = rs2_i;
      end if;
      if (rst_i = '1') then
        written    <= ZERO;
        bypassed_a <= true;
        bypassed_b <= true;
      end if;
    end if;
  end process bypass;

  a_o <= written when bypassed_a else stored_a;
  b_o <= written when bypassed_b else stored_b;

end architecture rtl;
