-- SPDX-License-Identifier: Apache-2.0
-- A 16550 UART whose transmitter takes no time and whose receiver is always empty.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

entity soc_uart is
  port (
    clk_i    : in    std_ulogic;
    rst_i    : in    std_ulogic;
    read_i   : in    boolean;
    write_i  : in    boolean;
    offset_i : in    unsigned(2 downto 0);
    wdata_i  : in    byte_t;
    rdata_o  : out   word_t;

    irq_o  : out   boolean;
    sent_o : out   boolean;
    byte_o : out   byte_t
  );
end entity soc_uart;

architecture rtl of soc_uart is

  constant THR_OFFSET : natural := 0;
  constant IER_OFFSET : natural := 1;
  constant IIR_OFFSET : natural := 2;
  constant LCR_OFFSET : natural := 3;
  constant MCR_OFFSET : natural := 4;
  constant LSR_OFFSET : natural := 5;
  constant MSR_OFFSET : natural := 6;
  constant SCR_OFFSET : natural := 7;

  signal divisor_low  : byte_t;
  signal divisor_high : byte_t;
  signal ier          : unsigned(3 downto 0);
  signal fifos        : std_ulogic;
  signal lcr          : byte_t;
  signal mcr          : unsigned(4 downto 0);
  signal scr          : byte_t;
  -- The transmitter has emptied since IIR last said so.
  signal emptied : boolean;

  signal latch : boolean;
  signal irq   : boolean;
  signal value : byte_t;

begin

  latch <= lcr(7) = '1';
  irq   <= emptied and ier(1) = '1';

  regs : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      sent_o <= false;
      if (write_i) then
        if (latch) then
          divisor_low  <= wdata_i when offset_i = THR_OFFSET;
          divisor_high <= wdata_i when offset_i = IER_OFFSET;
        elsif (offset_i = THR_OFFSET) then
          sent_o  <= true;
          byte_o  <= wdata_i;
          emptied <= true;
        elsif (offset_i = IER_OFFSET) then
          ier     <= wdata_i(3 downto 0);
          emptied <= emptied or ier(1) = '0';
        end if;
        fifos <= wdata_i(0) when offset_i = IIR_OFFSET;
        lcr   <= wdata_i when offset_i = LCR_OFFSET;
        mcr   <= wdata_i(4 downto 0) when offset_i = MCR_OFFSET;
        scr   <= wdata_i when offset_i = SCR_OFFSET;
      end if;
      if (read_i and offset_i = IIR_OFFSET and irq) then
        emptied <= false;
      end if;
      if (rst_i = '1') then
        sent_o       <= false;
        byte_o       <= x"00";
        divisor_low  <= x"0C";
        divisor_high <= x"00";
        ier          <= x"0";
        fifos        <= '0';
        lcr          <= x"00";
        mcr          <= "01000";
        scr          <= x"00";
        emptied      <= false;
      end if;
    end if;
  end process regs;

  value <= x"60" when offset_i = LSR_OFFSET else
           divisor_low when offset_i = THR_OFFSET and latch else
           divisor_high when offset_i = IER_OFFSET and latch else
           x"0" & ier when offset_i = IER_OFFSET else
           fifos & fifos & "0000" & to_logic(irq) & to_logic(not irq)
             when offset_i = IIR_OFFSET else
           lcr when offset_i = LCR_OFFSET else
           "000" & mcr when offset_i = MCR_OFFSET else
           x"B0" when offset_i = MSR_OFFSET else
           scr when offset_i = SCR_OFFSET else
           x"00";

  rdata_o <= ZERO when not read_i else
             shift_left(resize(value, 32), to_integer(offset_i(1 downto 0) & "000"));
  irq_o   <= irq;

end architecture rtl;
