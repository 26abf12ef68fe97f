-- SPDX-License-Identifier: Apache-2.0
-- The core-local interruptor: mtime, which counts cycles, mtimecmp and msip.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

entity soc_clint is
  port (
    clk_i    : in    std_ulogic;
    rst_i    : in    std_ulogic;
    write_i  : in    boolean;
    offset_i : in    unsigned(15 downto 0);
    wdata_i  : in    word_t;
    rdata_o  : out   word_t;

    time_o         : out   unsigned(63 downto 0);
    software_irq_o : out   boolean;
    timer_irq_o    : out   boolean
  );
end entity soc_clint;

architecture rtl of soc_clint is

  constant MSIP_OFFSET     : natural := 16#0000#;
  constant MTIMECMP_OFFSET : natural := 16#4000#;
  constant MTIME_OFFSET    : natural := 16#BFF8#;

  signal msip     : boolean;
  signal mtimecmp : unsigned(63 downto 0);
  signal mtime    : unsigned(63 downto 0);

begin

  regs : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      mtime <= mtime + 1;
      if (write_i) then
        msip     <= wdata_i(0) = '1' when offset_i = MSIP_OFFSET;
        mtimecmp <= mtimecmp(63 downto 32) & wdata_i when offset_i = MTIMECMP_OFFSET else
                    wdata_i & mtimecmp(31 downto 0) when offset_i = MTIMECMP_OFFSET + 4;
        mtime    <= mtime(63 downto 32) & wdata_i when offset_i = MTIME_OFFSET else
                    wdata_i & mtime(31 downto 0) when offset_i = MTIME_OFFSET + 4 else
                    mtime + 1;
      end if;
      if (rst_i = '1') then
        msip     <= false;
        mtimecmp <= (others => '0');
        mtime    <= (others => '0');
      end if;
    end if;
  end process regs;

  rdata_o <= to_word(msip) when offset_i = MSIP_OFFSET else
             mtimecmp(31 downto 0) when offset_i = MTIMECMP_OFFSET else
             mtimecmp(63 downto 32) when offset_i = MTIMECMP_OFFSET + 4 else
             mtime(31 downto 0) when offset_i = MTIME_OFFSET else
             mtime(63 downto 32) when offset_i = MTIME_OFFSET + 4 else
             ZERO;

  time_o         <= mtime;
  software_irq_o <= msip;
  timer_irq_o    <= mtime >= mtimecmp;

end architecture rtl;
