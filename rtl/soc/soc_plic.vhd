-- SPDX-License-Identifier: Apache-2.0
-- A platform-level interrupt controller with four sources and one context.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

entity soc_plic is
  port (
    clk_i    : in    std_ulogic;
    rst_i    : in    std_ulogic;
    read_i   : in    boolean;
    write_i  : in    boolean;
    offset_i : in    unsigned(21 downto 0);
    wdata_i  : in    word_t;
    rdata_o  : out   word_t;

    -- Levels, which count again once their interrupt is completed.
    uart_irq_i  : in    boolean;
    dma_irq_i   : in    boolean;
    spare_irq_i : in    boolean;
    -- A pulse, which is remembered even while the last one is being served.
    load_irq_i : in    boolean;
    irq_o      : out   boolean
  );
end entity soc_plic;

architecture rtl of soc_plic is

  constant UART_SOURCE  : natural := 10;
  constant LOAD_SOURCE  : natural := 12;
  constant DMA_SOURCE   : natural := 13;
  constant SPARE_SOURCE : natural := 14;

  constant PENDING_OFFSET   : natural := 16#001000#;
  constant ENABLE_OFFSET    : natural := 16#002000#;
  constant THRESHOLD_OFFSET : natural := 16#200000#;
  constant CLAIM_OFFSET     : natural := 16#200004#;

  -- One bit for each source number.

  subtype sources_t is unsigned(15 downto 0);

  subtype priority_t is unsigned(2 downto 0);

  function only (source : unsigned(3 downto 0)) return sources_t is
  begin
    return shift_left(to_unsigned(1, sources_t'length), to_integer(source));
  end function only;

  function flag (source : natural; raised : boolean) return sources_t is
  begin
    return shift_left(resize(to_word(raised), sources_t'length), source);
  end function flag;

  signal pending        : sources_t;
  signal enabled        : sources_t;
  signal serving        : sources_t;
  signal threshold      : priority_t;
  signal uart_priority  : priority_t;
  signal load_priority  : priority_t;
  signal dma_priority   : priority_t;
  signal spare_priority : priority_t;

  signal candidates : sources_t;
  signal best       : unsigned(3 downto 0);
  signal levels     : sources_t;

begin

  candidates <= pending and enabled and not serving;

  arbitrate : process (clk_i) is
    variable source : unsigned(3 downto 0);
    variable level  : priority_t;

    procedure consider (number : natural; rank : priority_t) is
    begin
      if (candidates(number) = '1' and rank > level) then
        source := to_unsigned(number, source'length);
        level  := rank;
      end if;
    end procedure consider;

  begin
    if rising_edge(clk_i) then
      source := x"0";
      level  := threshold;
      consider(UART_SOURCE, uart_priority);
      consider(LOAD_SOURCE, load_priority);
      consider(DMA_SOURCE, dma_priority);
      consider(SPARE_SOURCE, spare_priority);
      best   <= x"0" when candidates = 0 or rst_i = '1' else source;
    end if;
  end process arbitrate;

  levels <= flag(UART_SOURCE, uart_irq_i) or flag(DMA_SOURCE, dma_irq_i) or
            flag(SPARE_SOURCE, spare_irq_i);

  regs : process (clk_i) is
    variable raised : sources_t;
  begin
    if rising_edge(clk_i) then
      raised := pending or (levels and not serving);
      if (read_i and offset_i = CLAIM_OFFSET) then
        raised  := raised and not only(best);
        serving <= serving or only(best);
      end if;
      pending <= raised or flag(LOAD_SOURCE, load_irq_i);
      if (write_i) then
        uart_priority  <= wdata_i(2 downto 0) when offset_i = 4 * UART_SOURCE;
        load_priority  <= wdata_i(2 downto 0) when offset_i = 4 * LOAD_SOURCE;
        dma_priority   <= wdata_i(2 downto 0) when offset_i = 4 * DMA_SOURCE;
        spare_priority <= wdata_i(2 downto 0) when offset_i = 4 * SPARE_SOURCE;
        enabled        <= wdata_i(15 downto 0) when offset_i = ENABLE_OFFSET;
        threshold      <= wdata_i(2 downto 0) when offset_i = THRESHOLD_OFFSET;
        if (offset_i = CLAIM_OFFSET and wdata_i < sources_t'length) then
          serving <= serving and not only(wdata_i(3 downto 0));
        end if;
      end if;
      if (rst_i = '1') then
        pending        <= (others => '0');
        enabled        <= (others => '0');
        serving        <= (others => '0');
        threshold      <= "000";
        uart_priority  <= "000";
        load_priority  <= "000";
        dma_priority   <= "000";
        spare_priority <= "000";
      end if;
    end if;
  end process regs;

  rdata_o <= resize(best, 32) when offset_i = CLAIM_OFFSET else
             resize(threshold, 32) when offset_i = THRESHOLD_OFFSET else
             resize(enabled, 32) when offset_i = ENABLE_OFFSET else
             resize(pending, 32) when offset_i = PENDING_OFFSET else
             resize(uart_priority, 32) when offset_i = 4 * UART_SOURCE else
             resize(load_priority, 32) when offset_i = 4 * LOAD_SOURCE else
             resize(dma_priority, 32) when offset_i = 4 * DMA_SOURCE else
             resize(spare_priority, 32) when offset_i = 4 * SPARE_SOURCE else
             ZERO;

  irq_o <= best /= 0;

end architecture rtl;
