-- SPDX-License-Identifier: Apache-2.0
-- A guest core, which someone else wrote, on the reference SoC's fabric, with the observer on its
-- Wishbone ports. Each guest is a Verilog module named guest_core, which Verilator binds.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;
  use work.soc_pkg.all;

entity guest_soc is
  generic (
    OBSERVED       : boolean;
    SEPARATE_FETCH : boolean;
    RETIRE_PC_ONLY : boolean
  );
  port (
    clk_i           : in    std_ulogic;
    rst_i           : in    std_ulogic;
    boot_address_i  : in    std_ulogic_vector(31 downto 0);
    wait_states_i   : in    std_ulogic_vector(7 downto 0);
    interrupts_hz_i : in    std_ulogic_vector(31 downto 0);
    ram_enable_o    : out   std_ulogic;
    ram_write_o     : out   std_ulogic_vector(3 downto 0);
    ram_address_o   : out   std_ulogic_vector(24 downto 0);
    ram_wdata_o     : out   std_ulogic_vector(31 downto 0);
    ram_rdata_i     : in    std_ulogic_vector(31 downto 0);
    console_valid_o : out   std_ulogic;
    console_data_o  : out   std_ulogic_vector(7 downto 0);
    finished_o      : out   std_ulogic;
    exit_code_o     : out   std_ulogic_vector(15 downto 0);
    trapped_o       : out   std_ulogic;
    trap_cause_o    : out   std_ulogic_vector(31 downto 0);
    trap_pc_o       : out   std_ulogic_vector(31 downto 0);
    trap_value_o    : out   std_ulogic_vector(31 downto 0);
    stop_i          : in    std_ulogic;
    target_rst_o    : out   std_ulogic;
    hold_o          : out   std_ulogic;
    link_clk_i      : in    std_ulogic;
    link_rst_i      : in    std_ulogic;
    rx_data_i       : in    std_ulogic_vector(7 downto 0);
    rx_valid_i      : in    std_ulogic;
    rx_ready_o      : out   std_ulogic;
    tx_data_o       : out   std_ulogic_vector(7 downto 0);
    tx_valid_o      : out   std_ulogic;
    tx_ready_i      : in    std_ulogic;
    link_idle_o     : out   std_ulogic;
    -- For the witness log, which shows each transfer as AHB's, from the cycle of its ACK.
    ahb_m2s_o : out   ahb_m2s_t;
    ahb_s2m_o : out   ahb_s2m_t;
    retire_o  : out   retire_t
  );
end entity guest_soc;

architecture rtl of guest_soc is

  -- retired_o is for the observer. valid_o is for the witness log, and also covers an instruction
  -- that traps. halted_o means a trap with no handler.

  component guest_core is
    port (
      clk_i : in    std_ulogic;
      rst_i : in    std_ulogic;
      boot_address_i : in    std_ulogic_vector(31 downto 0);
      software_irq_i : in    std_ulogic;
      timer_irq_i : in    std_ulogic;
      external_irq_i : in    std_ulogic;
      stb_o : out   std_ulogic;
      we_o : out   std_ulogic;
      instruction_o : out   std_ulogic;
      adr_o : out   std_ulogic_vector(31 downto 0);
      sel_o : out   std_ulogic_vector(3 downto 0);
      dat_w_o : out   std_ulogic_vector(31 downto 0);
      ack_i : in    std_ulogic;
      fetch_stb_o : out   std_ulogic;
      fetch_adr_o : out   std_ulogic_vector(31 downto 0);
      fetch_ack_i : in    std_ulogic;
      dat_r_i : in    std_ulogic_vector(31 downto 0);
      retired_o : out   std_ulogic;
      valid_o : out   std_ulogic;
      pc_o : out   std_ulogic_vector(31 downto 0);
      next_pc_o : out   std_ulogic_vector(31 downto 0);
      compressed_o : out   std_ulogic;
      trap_o : out   std_ulogic;
      intr_o : out   std_ulogic;
      rd_addr_o : out   std_ulogic_vector(4 downto 0);
      rd_wdata_o : out   std_ulogic_vector(31 downto 0);
      halted_o : out   std_ulogic;
      cause_o : out   std_ulogic_vector(31 downto 0);
      halt_pc_o : out   std_ulogic_vector(31 downto 0);
      halt_value_o : out   std_ulogic_vector(31 downto 0)
    );
  end component guest_core;

  -- Guests read whole words, and this byte is the one that matters in its word.
  constant UART_STATUS : word_t := UART_BASE + 5;

  constant LOAD_FAULT  : natural := 5;
  constant STORE_FAULT : natural := 7;

  signal software_irq : std_ulogic;
  signal timer_irq    : std_ulogic;
  signal external_irq : std_ulogic;
  signal stb          : std_ulogic;
  signal we           : std_ulogic;
  signal instruction  : std_ulogic;
  signal adr          : std_ulogic_vector(31 downto 0);
  signal sel          : std_ulogic_vector(3 downto 0);
  signal dat_w        : std_ulogic_vector(31 downto 0);
  signal ack          : std_ulogic;
  signal fetch_stb    : std_ulogic;
  signal fetch_adr    : std_ulogic_vector(31 downto 0);
  signal fetch_ack    : std_ulogic;
  signal dat_r        : std_ulogic_vector(31 downto 0);
  signal retired      : std_ulogic;
  signal valid        : std_ulogic;
  signal pc           : std_ulogic_vector(31 downto 0);
  signal next_pc      : std_ulogic_vector(31 downto 0);
  signal compressed   : std_ulogic;
  signal trap         : std_ulogic;
  signal intr         : std_ulogic;
  signal rd_addr      : std_ulogic_vector(4 downto 0);
  signal rd_wdata     : std_ulogic_vector(31 downto 0);
  signal halted       : std_ulogic;
  signal cause        : std_ulogic_vector(31 downto 0);
  signal halt_pc      : std_ulogic_vector(31 downto 0);
  signal halt_value   : std_ulogic_vector(31 downto 0);

  signal software : boolean;
  signal timer    : boolean;
  signal external : boolean;

  signal asking       : boolean;
  signal fetching     : boolean;
  signal busy         : std_ulogic;
  signal fetch_busy   : std_ulogic;
  signal size         : size_t;
  signal byte_address : word_t;
  signal address      : word_t;
  signal advance      : boolean;
  signal rdata        : word_t;
  signal failed       : boolean;

  signal last_pc    : std_ulogic_vector(31 downto 0);
  signal last_dat_w : std_ulogic_vector(31 downto 0);
  signal last_dat_r : std_ulogic_vector(31 downto 0);

begin

  -- vsg_disable_next_line instantiation_034
  cpu : component guest_core
    port map (
      clk_i          => clk_i,
      rst_i          => rst_i,
      boot_address_i => boot_address_i,
      software_irq_i => software_irq,
      timer_irq_i    => timer_irq,
      external_irq_i => external_irq,
      stb_o          => stb,
      we_o           => we,
      instruction_o  => instruction,
      adr_o          => adr,
      sel_o          => sel,
      dat_w_o        => dat_w,
      ack_i          => ack,
      fetch_stb_o    => fetch_stb,
      fetch_adr_o    => fetch_adr,
      fetch_ack_i    => fetch_ack,
      dat_r_i        => dat_r,
      retired_o      => retired,
      valid_o        => valid,
      pc_o           => pc,
      next_pc_o      => next_pc,
      compressed_o   => compressed,
      trap_o         => trap,
      intr_o         => intr,
      rd_addr_o      => rd_addr,
      rd_wdata_o     => rd_wdata,
      halted_o       => halted,
      cause_o        => cause,
      halt_pc_o      => halt_pc,
      halt_value_o   => halt_value
    );

  software_irq <= to_logic(software);
  timer_irq    <= to_logic(timer);
  external_irq <= to_logic(external);

  asking       <= stb = '1' and busy = '0';
  fetching     <= fetch_stb = '1' and fetch_busy = '0';
  size         <= SIZE_WORD when sel = "1111" else
          SIZE_HALF when sel = "0011" or sel = "1100" else
          SIZE_BYTE;
  byte_address <= unsigned(adr(31 downto 2)) & (sel(1) nor sel(0)) & (sel(2) nor sel(0));
  address      <= unsigned(fetch_adr) when not asking else
             UART_STATUS when byte_address = UART_STATUS - 1 and we = '0' else
             byte_address;
  ack          <= busy and to_logic(advance);
  fetch_ack    <= fetch_busy and to_logic(advance);
  dat_r        <= std_ulogic_vector(rdata);

  -- No guest heeds a bus error, so a failed access ends the run. A failed fetch reads as zeros.
  transfers : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if advance then
        busy       <= to_logic(asking);
        fetch_busy <= to_logic(fetching and not asking);
      end if;
      if valid = '1' then
        last_pc <= pc;
      end if;
      last_dat_w <= dat_w;
      last_dat_r <= dat_r;

      if halted = '1' then
        trapped_o    <= '1';
        trap_cause_o <= cause;
        trap_pc_o    <= halt_pc;
        trap_value_o <= halt_value;
      elsif failed and ack = '1' and instruction = '0' then
        trapped_o    <= '1';
        trap_cause_o <= std_ulogic_vector(to_unsigned(STORE_FAULT, 32)) when we = '1' else
                        std_ulogic_vector(to_unsigned(LOAD_FAULT, 32));
        trap_pc_o    <= last_pc;
        trap_value_o <= std_ulogic_vector(byte_address);
      end if;

      if rst_i = '1' then
        busy       <= '0';
        fetch_busy <= '0';
        trapped_o  <= '0';
      end if;
    end if;
  end process transfers;

  fabric : entity work.soc_fabric(rtl)
    generic map (
      WITH_DMA => false
    )
    port map (
      clk_i           => clk_i,
      rst_i           => rst_i,
      request_i       => asking or fetching,
      data_i          => asking and instruction = '0',
      write_i         => asking and we = '1',
      address_i       => address,
      size_i          => size,
      wdata_i         => unsigned(dat_w),
      mark_i          => HBURST_SINGLE,
      advance_o       => advance,
      rdata_o         => rdata,
      error_o         => failed,
      prefetch_o      => open,
      time_o          => open,
      software_irq_o  => software,
      timer_irq_o     => timer,
      external_irq_o  => external,
      pipeline_i      => '1',
      cache_i         => '0',
      cache_seed_i    => (others => '0'),
      wait_states_i   => wait_states_i,
      interrupts_hz_i => interrupts_hz_i,
      spare_irq_i     => '0',
      ahb_m2s_o       => open,
      ahb_s2m_o       => open,
      hmaster_o       => open,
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

  observation : if OBSERVED generate

    watcher : entity work.observer_wishbone
      generic map (
        SEPARATE_FETCH  => SEPARATE_FETCH,
        WITH_RETIRE_TAP => true,
        RETIRE_PC_ONLY  => RETIRE_PC_ONLY
      )
      port map (
        clk_i               => clk_i,
        cyc_i               => stb,
        stb_i               => stb,
        we_i                => we,
        adr_i               => adr,
        sel_i               => sel,
        dat_w_i             => dat_w,
        dat_r_i             => dat_r,
        ack_i               => ack and not to_logic(failed),
        err_i               => ack and to_logic(failed),
        instruction_i       => instruction,
        fetch_cyc_i         => fetch_stb,
        fetch_stb_i         => fetch_stb,
        fetch_adr_i         => fetch_adr,
        fetch_ack_i         => fetch_ack,
        retire_valid_i      => retired,
        retire_pc_i         => pc,
        retire_compressed_i => compressed,
        retire_next_pc_i    => next_pc,
        retire_trap_i       => trap,
        retire_intr_i       => intr,
        stop_i              => stop_i,
        target_rst_o        => target_rst_o,
        hold_o              => hold_o,
        link_clk_i          => link_clk_i,
        link_rst_i          => link_rst_i,
        rx_data_i           => rx_data_i,
        rx_valid_i          => rx_valid_i,
        rx_ready_o          => rx_ready_o,
        tx_data_o           => tx_data_o,
        tx_valid_o          => tx_valid_o,
        tx_ready_i          => tx_ready_i,
        link_idle_o         => link_idle_o
      );

  else generate
    target_rst_o <= '0';
    hold_o       <= '0';
    rx_ready_o   <= '0';
    tx_data_o    <= x"00";
    tx_valid_o   <= '0';
    link_idle_o  <= '1';
  end generate observation;

  ahb_m2s_o.haddr  <= std_ulogic_vector(byte_address) when ack = '1' else fetch_adr;
  ahb_m2s_o.htrans <= (ack or fetch_ack) & '0';
  ahb_m2s_o.hwrite <= ack and we;
  ahb_m2s_o.hsize  <= '0' & std_ulogic_vector(size) when ack = '1' else HSIZE_WORD;
  ahb_m2s_o.hburst <= HBURST_SINGLE;
  ahb_m2s_o.hprot  <= "001" & (ack and not instruction);
  ahb_m2s_o.hwdata <= last_dat_w;
  ahb_s2m_o        <= (hrdata => last_dat_r, hready => '1', hresp => '0');

  retire_o <=
  (
    valid => valid,
    pc_rdata => pc,
    pc_wdata => next_pc,
    compressed => compressed,
    trap => trap,
    intr => intr,
    rd_addr => rd_addr,
    rd_wdata => rd_wdata,
    busy => '0'
  );

end architecture rtl;
