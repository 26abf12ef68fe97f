-- SPDX-License-Identifier: Apache-2.0
-- Loads and stores. An aligned access is one transfer; any other is one transfer a byte.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;
  use work.isa_pkg.all;

-- Step N holds the address phase of transfer N and the data phase of the one before. The inputs
-- hold from the first step to the last.

entity core_lsu is
  port (
    clk_i    : in    std_ulogic;
    rst_i    : in    std_ulogic;
    step_i   : in    boolean;
    index_i  : in    unsigned(2 downto 0);
    funct3_i : in    funct3_t;
    start_i  : in    word_t;
    data_i   : in    word_t;

    address_o : out   word_t;
    size_o    : out   size_t;
    wdata_o   : out   word_t;
    rdata_i   : in    word_t;

    -- Every address phase is over, and result_o is what a load gives.
    last_o   : out   boolean;
    result_o : out   word_t;
    -- The address of the transfer in its data phase.
    previous_o : out   word_t
  );
end entity core_lsu;

architecture rtl of core_lsu is

  signal split    : boolean;
  signal address  : word_t;
  signal previous : word_t;
  signal lanes    : word_t;
  signal outgoing : word_t;
  -- The bytes that a split load has read, the latest on top.
  signal gathered : unsigned(23 downto 0);
  signal loaded   : word_t;

begin

  split <= (start_i(1 downto 0) and (funct3_i(1) & (funct3_i(1) or funct3_i(0)))) /= 0;

  address  <= start_i when index_i = 0 else previous + 1;
  lanes    <= shift_right(rdata_i, to_integer(previous(1 downto 0) & "000"));
  outgoing <= shift_right(data_i, to_integer(index_i(1 downto 0) & "000"));

  regs : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (step_i) then
        previous <= address;
        gathered <= lanes(7 downto 0) & gathered(23 downto 8);
      end if;
      if (rst_i = '1') then
        previous <= ZERO;
      end if;
    end if;
  end process regs;

  loaded <= lanes when index_i = 1 else
            lanes(7 downto 0) & gathered when funct3_i(1) = '1' else
            x"0000" & lanes(7 downto 0) & gathered(23 downto 16);

  address_o <= address;
  size_o    <= SIZE_BYTE when split else funct3_i(1 downto 0);

  -- Narrow data is repeated across the word, so that it is on whichever lanes are addressed.
  wdata_o <= data_i when funct3_i(1) = '1' and not split else
             outgoing(7 downto 0) & outgoing(7 downto 0) & outgoing(7 downto 0) &
             outgoing(7 downto 0) when split or funct3_i(1 downto 0) = SIZE_BYTE else
             data_i(15 downto 0) & data_i(15 downto 0);

  last_o     <= index_i = funct3_i(1 downto 0) & '0' when split else index_i /= 0;
  result_o   <= extend_load(funct3_i, loaded);
  previous_o <= previous;

end architecture rtl;
