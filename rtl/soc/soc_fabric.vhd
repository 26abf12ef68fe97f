-- SPDX-License-Identifier: Apache-2.0
-- All of the reference SoC but its CPU: the bus, a DMA engine, a cache and a subset of the
-- peripherals of QEMU's virt machine. Main RAM is outside. soc.vhd describes the ports it shares.
--
-- Inside, write data travels with its address, so every slave acts as the address is accepted and
-- one RAM port serves a transfer in every cycle. HWDATA follows in the data phase, as AHB has it.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.ahb_pkg.all;
  use work.soc_pkg.all;

entity soc_fabric is
  generic (
    RAM_ADDRESS_BITS : positive := 27;
    WITH_SLAVE       : boolean := false;
    CLOCK_HZ         : positive := 50_000_000;
    WITH_DMA         : boolean := true
  );
  port (
    clk_i : in    std_ulogic;
    rst_i : in    std_ulogic;

    -- The CPU's request is accepted, and the one before it answered, in a cycle with advance_o.
    request_i : in    boolean;
    data_i    : in    boolean;
    write_i   : in    boolean;
    address_i : in    word_t;
    size_i    : in    size_t;
    wdata_i   : in    word_t;
    mark_i    : in    std_ulogic_vector(2 downto 0);
    advance_o : out   boolean;
    rdata_o   : out   word_t;
    error_o   : out   boolean;

    prefetch_o     : out   boolean;
    time_o         : out   unsigned(63 downto 0);
    software_irq_o : out   boolean;
    timer_irq_o    : out   boolean;
    external_irq_o : out   boolean;

    pipeline_i      : in    std_ulogic;
    cache_i         : in    std_ulogic;
    cache_seed_i    : in    std_ulogic_vector(31 downto 0);
    wait_states_i   : in    std_ulogic_vector(7 downto 0);
    interrupts_hz_i : in    std_ulogic_vector(31 downto 0);
    spare_irq_i     : in    std_ulogic;
    slave_select_o  : out   std_ulogic;
    slave_write_o   : out   std_ulogic;
    slave_index_o   : out   std_ulogic_vector(13 downto 0);
    slave_rdata_i   : in    std_ulogic_vector(31 downto 0) := (others => '0');
    ram_enable_o    : out   std_ulogic;
    ram_write_o     : out   std_ulogic_vector(3 downto 0);
    ram_address_o   : out   std_ulogic_vector(RAM_ADDRESS_BITS - 3 downto 0);
    ram_wdata_o     : out   std_ulogic_vector(31 downto 0);
    ram_rdata_i     : in    std_ulogic_vector(31 downto 0);
    ahb_m2s_o       : out   ahb_m2s_t;
    ahb_s2m_o       : out   ahb_s2m_t;
    hmaster_o       : out   std_ulogic;
    console_valid_o : out   std_ulogic;
    console_data_o  : out   std_ulogic_vector(7 downto 0);
    finished_o      : out   std_ulogic;
    exit_code_o     : out   std_ulogic_vector(15 downto 0)
  );
end entity soc_fabric;

architecture rtl of soc_fabric is

  constant FINISHER_PASS : half_t := x"5555";
  constant FINISHER_FAIL : half_t := x"3333";

  signal cache       : boolean;
  signal cache_seed  : word_t;
  signal wait_states : byte_t;
  signal flush       : boolean;

  signal uart_irq : boolean;
  signal load_irq : boolean;
  signal dma_irq  : boolean;

  -- The answer that came while the DMA engine had the address phase.
  signal held_rdata : word_t;
  signal held_error : boolean;

  signal dma_request : boolean;
  signal dma_answer  : boolean;
  signal dma_write   : boolean;
  signal dma_address : word_t;
  signal dma_wdata   : word_t;

  -- The address phase.
  signal request  : boolean;
  signal data     : boolean;
  signal writes   : boolean;
  signal address  : word_t;
  signal size     : size_t;
  signal wdata    : word_t;
  signal mark     : std_ulogic_vector(2 downto 0);
  signal accepted : boolean;
  signal to_ram   : boolean;
  signal cached   : boolean;
  signal io       : boolean;
  signal io_read  : boolean;
  signal io_write : boolean;
  signal unmapped : boolean;

  signal to_finisher : boolean;
  signal to_control  : boolean;
  signal to_dma      : boolean;
  signal to_clint    : boolean;
  signal to_plic     : boolean;
  signal to_uart     : boolean;
  signal to_slave    : boolean;

  signal control_value : word_t;
  signal dma_value     : word_t;
  signal clint_value   : word_t;
  signal plic_value    : word_t;
  signal uart_value    : word_t;

  -- The data phase.
  signal waits      : unsigned(9 downto 0);
  signal stalled    : boolean;
  signal missed     : boolean;
  signal ready      : boolean;
  signal failing    : boolean;
  signal from_ram   : boolean;
  signal from_slave : boolean;
  signal io_rdata   : word_t;
  signal rdata      : word_t;
  signal hwdata     : word_t;

  signal sent      : boolean;
  signal sent_byte : byte_t;
  signal finishing : boolean;

begin

  request <= dma_request or request_i;
  data    <= dma_request or data_i;
  writes  <= dma_write when dma_request else write_i;
  address <= dma_address when dma_request else address_i;
  size    <= SIZE_WORD when dma_request else size_i;
  wdata   <= dma_wdata when dma_request else wdata_i;
  mark    <= HBURST_SINGLE when dma_request else mark_i;

  accepted <= request and ready;
  to_ram   <= within(address, RAM_BASE, RAM_ADDRESS_BITS);
  cached   <= cache and to_ram and not writes and not dma_request;
  io       <= accepted and data and not to_ram;
  io_read  <= io and not writes;
  io_write <= io and writes;

  to_finisher <= within(address, FINISHER_BASE, 12);
  to_control  <= within(address, CONTROL_BASE, 5);
  to_dma      <= WITH_DMA and within(address, DMA_BASE, 4);
  to_clint    <= within(address, CLINT_BASE, 16);
  to_plic     <= within(address, PLIC_BASE, 22);
  to_uart     <= within(address, UART_BASE, 3);
  to_slave    <= WITH_SLAVE and within(address, SLAVE_BASE, 16);

  -- For an address outside RAM.
  unmapped <= not (data and (to_finisher or to_control or to_dma or to_clint or to_plic or
                             to_uart or to_slave));

  ready     <= waits = 0 and not stalled;
  advance_o <= ready and not dma_request;
  rdata     <= unsigned(ram_rdata_i) when from_ram else
               unsigned(slave_rdata_i) when WITH_SLAVE and from_slave else
               io_rdata;
  rdata_o   <= held_rdata when dma_answer else rdata;
  error_o   <= held_error when dma_answer else failing;

  data_phase : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (accepted) then
        from_ram   <= to_ram;
        from_slave <= to_slave;
        hwdata     <= wdata when writes;
        waits      <= (others => '0') when cached else resize(wait_states, waits'length);
      elsif (missed) then
        -- Four words of wait_states + 1 cycles each, the last of which is ready.
        waits <= wait_states & "11";
      elsif (waits /= 0) then
        waits <= waits - 1;
      end if;
      failing <= false when ready;
      if (accepted and not to_ram) then
        if (unmapped) then
          failing <= true;
          waits   <= to_unsigned(1, waits'length); -- An error response takes two cycles.
        end if;
        io_rdata <= ZERO when not data else
                    uart_value when to_uart else
                    clint_value when to_clint else
                    plic_value when to_plic else
                    dma_value when to_dma else
                    control_value when to_control else
                    ZERO;
      end if;
      if (dma_request) then
        held_rdata <= rdata;
        held_error <= failing;
      end if;
      if (rst_i = '1') then
        waits      <= (others => '0');
        failing    <= false;
        from_ram   <= false;
        from_slave <= false;
        io_rdata   <= ZERO;
        hwdata     <= ZERO;
      end if;
    end if;
  end process data_phase;

  -- finished_o waits for the end of the write, so that a tap sees all of it.
  finisher : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (io_write and address = FINISHER_BASE and not finishing) then
        finishing   <= wdata(15 downto 0) = FINISHER_PASS or wdata(15 downto 0) = FINISHER_FAIL;
        exit_code_o <= std_ulogic_vector(wdata(31 downto 16))
                       when wdata(15 downto 0) = FINISHER_FAIL and size = SIZE_WORD else x"0000";
      end if;
      finished_o <= '1' when finishing and ready;
      if (rst_i = '1') then
        finishing   <= false;
        finished_o  <= '0';
        exit_code_o <= x"0000";
      end if;
    end if;
  end process finisher;

  slave_select_o <= to_logic(io and to_slave);
  slave_write_o  <= to_logic(writes);
  slave_index_o  <= std_ulogic_vector(address(15 downto 2));

  ram_enable_o  <= to_logic(accepted and to_ram);
  ram_address_o <= std_ulogic_vector(address(RAM_ADDRESS_BITS - 1 downto 2));
  ram_wdata_o   <= std_ulogic_vector(wdata);

  ram_write_o <= "0000" when not writes else
                 "1111" when size = SIZE_WORD else
                 std_ulogic_vector(shift_left(unsigned'("00" & size(0) & '1'),
                                              to_integer(address(1 downto 0))));

  ahb_m2s_o <=
  (
    haddr  => std_ulogic_vector(address),
    htrans => to_logic(request) & '0',
    hwrite => to_logic(writes),
    hsize  => '0' & std_ulogic_vector(size),
    hburst => mark,
    hprot  => "001" & to_logic(data),
    hwdata => std_ulogic_vector(hwdata)
  );

  ahb_s2m_o <=
  (
    hrdata => std_ulogic_vector(rdata),
    hready => to_logic(ready),
    hresp  => to_logic(failing)
  );

  hmaster_o       <= to_logic(dma_request);
  console_valid_o <= to_logic(sent);
  console_data_o  <= std_ulogic_vector(sent_byte);

  tags : entity work.soc_cache(rtl)
    generic map (RAM_ADDRESS_BITS => RAM_ADDRESS_BITS)
    port map (
      clk_i => clk_i, rst_i => rst_i, seed_i => cache_seed, flush_i => flush,
      lookup_i => accepted and cached, address_i => address, stall_o => stalled, miss_o => missed
    );

  control : entity work.soc_control(rtl)
    generic map (CLOCK_HZ => CLOCK_HZ)
    port map (
      clk_i => clk_i, rst_i => rst_i, write_i => io_write and to_control,
      offset_i => address(4 downto 0), wdata_i => wdata, rdata_o => control_value,
      pipeline_i => pipeline_i = '1', cache_i => cache_i = '1',
      cache_seed_i => unsigned(cache_seed_i), wait_states_i => unsigned(wait_states_i),
      interrupts_hz_i => unsigned(interrupts_hz_i),
      pipeline_o => prefetch_o, cache_o => cache, cache_seed_o => cache_seed,
      wait_states_o => wait_states, flush_o => flush, load_irq_o => load_irq
    );

  copier : entity work.soc_dma(rtl)
    port map (
      clk_i => clk_i, rst_i => rst_i, write_i => io_write and to_dma,
      offset_i => address(3 downto 0), wdata_i => wdata, rdata_o => dma_value, irq_o => dma_irq,
      request_o => dma_request, answer_o => dma_answer, bus_write_o => dma_write,
      address_o => dma_address, bus_wdata_o => dma_wdata, ready_i => ready,
      bus_rdata_i => rdata, error_i => failing
    );

  clint : entity work.soc_clint(rtl)
    port map (
      clk_i => clk_i, rst_i => rst_i, write_i => io_write and to_clint,
      offset_i => address(15 downto 0), wdata_i => wdata, rdata_o => clint_value,
      time_o => time_o, software_irq_o => software_irq_o, timer_irq_o => timer_irq_o
    );

  plic : entity work.soc_plic(rtl)
    port map (
      clk_i => clk_i, rst_i => rst_i, read_i => io_read and to_plic,
      write_i => io_write and to_plic, offset_i => address(21 downto 0), wdata_i => wdata,
      rdata_o => plic_value, uart_irq_i => uart_irq, dma_irq_i => dma_irq,
      spare_irq_i => spare_irq_i = '1', load_irq_i => load_irq, irq_o => external_irq_o
    );

  uart : entity work.soc_uart(rtl)
    port map (
      clk_i => clk_i, rst_i => rst_i, read_i => io_read and to_uart,
      write_i => io_write and to_uart, offset_i => address(2 downto 0),
      wdata_i => wdata(7 downto 0), rdata_o => uart_value, irq_o => uart_irq, sent_o => sent,
      byte_o => sent_byte
    );

end architecture rtl;
