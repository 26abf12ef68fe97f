-- SPDX-License-Identifier: Apache-2.0
-- The reference SoC: an RV32IMC core, a DMA engine, a cache and a subset of the peripherals of
-- QEMU's virt machine. Main RAM and the observer are outside.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;
  use work.soc_pkg.all;

entity soc is
  generic (
    -- RAM holds 2 ** RAM_ADDRESS_BITS bytes from 0x80000000.
    RAM_ADDRESS_BITS : positive := 27;
    WITH_SLAVE       : boolean := false;
    CLOCK_HZ         : positive := 50_000_000
  );
  port (
    clk_i : in    std_ulogic;
    rst_i : in    std_ulogic;

    -- Sampled during reset. Firmware can change the settings afterwards.
    boot_address_i  : in    std_ulogic_vector(31 downto 0);
    pipeline_i      : in    std_ulogic;
    cache_i         : in    std_ulogic;
    cache_seed_i    : in    std_ulogic_vector(31 downto 0);
    wait_states_i   : in    std_ulogic_vector(7 downto 0);
    interrupts_hz_i : in    std_ulogic_vector(31 downto 0);

    -- A level-sensitive interrupt source.
    spare_irq_i : in    std_ulogic;
    -- With WITH_SLAVE: 64 KiB of word registers outside, written from ram_wdata_o.
    -- slave_rdata_i answers in the next cycle.
    slave_select_o : out   std_ulogic;
    slave_write_o  : out   std_ulogic;
    slave_index_o  : out   std_ulogic_vector(13 downto 0);
    slave_rdata_i  : in    std_ulogic_vector(31 downto 0) := (others => '0');

    -- Main RAM, addressed by word. At a clock edge with ram_enable_o high, it writes the bytes
    -- that ram_write_o selects or, if there are none, reads. ram_rdata_i holds the last word read.
    ram_enable_o  : out   std_ulogic;
    ram_write_o   : out   std_ulogic_vector(3 downto 0);
    ram_address_o : out   std_ulogic_vector(RAM_ADDRESS_BITS - 3 downto 0);
    ram_wdata_o   : out   std_ulogic_vector(31 downto 0);
    ram_rdata_i   : in    std_ulogic_vector(31 downto 0);

    -- The bus on the masters' side of the cache. hmaster_o is 1 in the DMA's address phases.
    ahb_m2s_o : out   ahb_m2s_t;
    ahb_s2m_o : out   ahb_s2m_t;
    hmaster_o : out   std_ulogic;
    retire_o  : out   retire_t;

    -- For semihosting. An ebreak waits with ebreak_o high, everything before it having retired.
    -- Hold ebreak_done_i and the answer until ebreak_o falls. If served, the ebreak writes the
    -- result to a0; if not, it traps.
    ebreak_o        : out   std_ulogic;
    ebreak_pc_o     : out   std_ulogic_vector(31 downto 0);
    ebreak_done_i   : in    std_ulogic                     := '1';
    ebreak_served_i : in    std_ulogic                     := '0';
    ebreak_result_i : in    std_ulogic_vector(31 downto 0) := (others => '0');

    -- High for one cycle for each byte that the UART sends.
    console_valid_o : out   std_ulogic;
    console_data_o  : out   std_ulogic_vector(7 downto 0);

    -- Stays high once firmware has written the test finisher.
    finished_o  : out   std_ulogic;
    exit_code_o : out   std_ulogic_vector(15 downto 0);

    -- Stays high once a trap has found its vector outside RAM. The core then stops, and the rest
    -- are that trap's mcause, mepc and mtval.
    trapped_o    : out   std_ulogic;
    trap_cause_o : out   std_ulogic_vector(31 downto 0);
    trap_pc_o    : out   std_ulogic_vector(31 downto 0);
    trap_value_o : out   std_ulogic_vector(31 downto 0)
  );
end entity soc;

architecture rtl of soc is

  signal pipeline     : boolean;
  signal advance      : boolean;
  signal mtime        : unsigned(63 downto 0);
  signal software_irq : boolean;
  signal timer_irq    : boolean;
  signal external_irq : boolean;

  signal core_request : boolean;
  signal core_data    : boolean;
  signal core_write   : boolean;
  signal core_address : word_t;
  signal core_size    : size_t;
  signal core_wdata   : word_t;
  signal core_mark    : std_ulogic_vector(2 downto 0);
  signal core_rdata   : word_t;
  signal core_error   : boolean;

  signal ebreak    : boolean;
  signal ebreak_pc : word_t;
  signal trapped   : boolean;
  signal mcause    : word_t;
  signal mepc      : word_t;
  signal mtval     : word_t;

begin

  cpu : entity work.core(rtl)
    generic map (RAM_ADDRESS_BITS => RAM_ADDRESS_BITS)
    port map (
      clk_i => clk_i, rst_i => rst_i, boot_address_i => unsigned(boot_address_i),
      prefetch_i => pipeline, time_i => mtime, software_irq_i => software_irq,
      timer_irq_i => timer_irq, external_irq_i => external_irq,
      request_o => core_request, data_o => core_data, write_o => core_write,
      address_o => core_address, size_o => core_size, wdata_o => core_wdata, mark_o => core_mark,
      advance_i => advance, rdata_i => core_rdata, error_i => core_error,
      retire_o => retire_o, ebreak_o => ebreak, ebreak_pc_o => ebreak_pc,
      ebreak_done_i => ebreak_done_i = '1', ebreak_served_i => ebreak_served_i = '1',
      ebreak_result_i => unsigned(ebreak_result_i),
      trapped_o => trapped, mcause_o => mcause, mepc_o => mepc,
      mtval_o => mtval
    );

  fabric : entity work.soc_fabric(rtl)
    generic map (
      RAM_ADDRESS_BITS => RAM_ADDRESS_BITS,
      WITH_SLAVE       => WITH_SLAVE,
      CLOCK_HZ         => CLOCK_HZ
    )
    port map (
      clk_i           => clk_i,
      rst_i           => rst_i,
      request_i       => core_request,
      data_i          => core_data,
      write_i         => core_write,
      address_i       => core_address,
      size_i          => core_size,
      wdata_i         => core_wdata,
      mark_i          => core_mark,
      advance_o       => advance,
      rdata_o         => core_rdata,
      error_o         => core_error,
      prefetch_o      => pipeline,
      time_o          => mtime,
      software_irq_o  => software_irq,
      timer_irq_o     => timer_irq,
      external_irq_o  => external_irq,
      pipeline_i      => pipeline_i,
      cache_i         => cache_i,
      cache_seed_i    => cache_seed_i,
      wait_states_i   => wait_states_i,
      interrupts_hz_i => interrupts_hz_i,
      spare_irq_i     => spare_irq_i,
      slave_select_o  => slave_select_o,
      slave_write_o   => slave_write_o,
      slave_index_o   => slave_index_o,
      slave_rdata_i   => slave_rdata_i,
      ahb_m2s_o       => ahb_m2s_o,
      ahb_s2m_o       => ahb_s2m_o,
      hmaster_o       => hmaster_o,
      ram_enable_o    => ram_enable_o,
      ram_write_o     => ram_write_o,
      ram_address_o   => ram_address_o,
      ram_wdata_o     => ram_wdata_o,
      ram_rdata_i     => ram_rdata_i,
      console_valid_o => console_valid_o,
      console_data_o  => console_data_o,
      finished_o      => finished_o,
      exit_code_o     => exit_code_o
    );

  ebreak_o     <= to_logic(ebreak);
  ebreak_pc_o  <= std_ulogic_vector(ebreak_pc);
  trapped_o    <= to_logic(trapped);
  trap_cause_o <= std_ulogic_vector(mcause);
  trap_pc_o    <= std_ulogic_vector(mepc);
  trap_value_o <= std_ulogic_vector(mtval);

end architecture rtl;
