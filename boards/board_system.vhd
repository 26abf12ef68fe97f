-- SPDX-License-Identifier: Apache-2.0
-- The reference SoC for any FPGA: RAM, the observer, a loader and a UART, on one clock.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;
  use work.soc_pkg.all;

entity board_system is
  generic (
    CLOCK_HZ         : positive := 25_000_000;
    BAUD             : positive := 1_000_000;
    MONITORS         : natural := 0;
    RAM_ADDRESS_BITS : positive := 16; -- RAM holds 2 to this power bytes,
    CONSOLE_BITS     : positive := 12  -- and so does the console's queue.
  );
  port (
    clk_i     : in    std_ulogic;
    uart_rx_i : in    std_ulogic;
    uart_tx_o : out   std_ulogic
  );
end entity board_system;

architecture rtl of board_system is

  subtype bus_t is std_ulogic_vector(31 downto 0);

  subtype data_t is std_ulogic_vector(7 downto 0);

  subtype place_t is std_ulogic_vector(RAM_ADDRESS_BITS - 3 downto 0);

  signal age       : unsigned(4 downto 0) := (others => '0');
  signal link_rst  : std_ulogic;
  signal rst       : std_ulogic;
  signal ended     : std_ulogic;
  signal triggered : std_ulogic;
  signal stop      : std_ulogic;

  signal rx_data, tx_data                       : data_t;
  signal rx_valid, rx_ready, tx_valid, tx_ready : std_ulogic;
  signal side_data                              : std_ulogic_vector(8 downto 0);
  signal side_valid, side_ready                 : std_ulogic;
  signal busy, refused                          : std_ulogic;
  signal operand                                : bus_t;

  signal boot_address, cache_seed, interrupts_hz : bus_t;
  signal pipeline, cache                         : std_ulogic;
  signal wait_states                             : data_t;

  signal loading, ram_enable                    : std_ulogic;
  signal load_address, ram_address, place       : place_t;
  signal load_data, ram_wdata, ram_rdata, wdata : bus_t;
  signal ram_write                              : std_ulogic_vector(3 downto 0);
  signal reads                                  : boolean;

  signal m2s     : ahb_m2s_t;
  signal s2m     : ahb_s2m_t;
  signal hmaster : std_ulogic;
  signal retire  : retire_t;

  signal text_valid, finished, trapped   : std_ulogic;
  signal text_data                       : data_t;
  signal exit_code                       : std_ulogic_vector(15 downto 0);
  signal trap_cause, trap_pc, trap_value : bus_t;

begin

  link_rst <= not age(age'high);

  power_up : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if link_rst = '1' then
        age <= age + 1;
      end if;
    end if;
  end process power_up;

  system : entity work.soc
    generic map (
      RAM_ADDRESS_BITS => RAM_ADDRESS_BITS,
      CLOCK_HZ         => CLOCK_HZ
    )
    port map (
      clk_i           => clk_i,
      rst_i           => rst,
      boot_address_i  => boot_address,
      pipeline_i      => pipeline,
      cache_i         => cache,
      cache_seed_i    => cache_seed,
      wait_states_i   => wait_states,
      interrupts_hz_i => interrupts_hz,
      spare_irq_i     => '0',
      ram_enable_o    => ram_enable,
      ram_write_o     => ram_write,
      ram_address_o   => ram_address,
      ram_wdata_o     => ram_wdata,
      ram_rdata_i     => ram_rdata,
      ahb_m2s_o       => m2s,
      ahb_s2m_o       => s2m,
      hmaster_o       => hmaster,
      retire_o        => retire,
      console_valid_o => text_valid,
      console_data_o  => text_data,
      finished_o      => finished,
      exit_code_o     => exit_code,
      trapped_o       => trapped,
      trap_cause_o    => trap_cause,
      trap_pc_o       => trap_pc,
      trap_value_o    => trap_value
    );

  place <= load_address when loading = '1' else
           ram_address;
  wdata <= load_data when loading = '1' else
           ram_wdata;
  reads <= ram_enable = '1' and ram_write = "0000";

  lanes : for n in 0 to 3 generate
    signal writes : boolean;
    signal held   : byte_t;
  begin

    writes <= loading = '1' or (ram_enable = '1' and ram_write(n) = '1' and rst = '0');

    ram : entity work.soc_ram
      generic map (
        ADDRESS_BITS => place_t'length,
        DATA_BITS    => 8
      )
      port map (
        clk_i           => clk_i,
        write_i         => writes,
        write_address_i => unsigned(place),
        data_i          => unsigned(wdata(8 * n + 7 downto 8 * n)),
        read_i          => reads,
        read_address_i  => unsigned(place),
        data_o          => held
      );

    ram_rdata(8 * n + 7 downto 8 * n) <= data_t(held);

  end generate lanes;

  watcher : entity work.observer
    generic map (
      MONITORS => MONITORS
    )
    port map (
      soc_rst_i    => rst,
      triggered_o  => triggered,
      clk_i        => clk_i,
      ahb_m2s_i    => m2s,
      ahb_s2m_i    => s2m,
      hmaster_i    => hmaster,
      retire_i     => retire,
      stop_i       => stop,
      target_rst_o => rst,
      link_clk_i   => clk_i,
      link_rst_i   => link_rst,
      rx_data_i    => rx_data,
      rx_valid_i   => rx_valid,
      rx_ready_o   => rx_ready,
      tx_data_o    => tx_data,
      tx_valid_o   => tx_valid,
      tx_ready_i   => tx_ready
    );

  serial : entity work.serial_link
    generic map (
      BIT_CYCLES  => (CLOCK_HZ + BAUD / 2) / BAUD,
      WITH_LOADER => true
    )
    port map (
      link_clk_i   => clk_i,
      link_rst_i   => link_rst,
      uart_rx_i    => uart_rx_i,
      uart_tx_o    => uart_tx_o,
      clk_i        => clk_i,
      target_rst_i => rst,
      stop_i       => ended or triggered,
      stop_o       => stop,
      rx_data_o    => rx_data,
      rx_valid_o   => rx_valid,
      rx_ready_i   => rx_ready,
      tx_data_i    => tx_data,
      tx_valid_i   => tx_valid,
      tx_ready_o   => tx_ready,
      operand_o    => operand,
      busy_i       => busy,
      refused_i    => refused,
      side_data_i  => side_data,
      side_valid_i => side_valid,
      side_ready_o => side_ready
    );

  loader : entity work.board_loader
    generic map (
      RAM_ADDRESS_BITS => RAM_ADDRESS_BITS,
      CLOCK_HZ         => CLOCK_HZ
    )
    port map (
      clk_i           => clk_i,
      command_i       => rx_data,
      valid_i         => rx_valid,
      operand_i       => operand,
      busy_o          => busy,
      refused_o       => refused,
      write_o         => loading,
      address_o       => load_address,
      data_o          => load_data,
      boot_address_o  => boot_address,
      pipeline_o      => pipeline,
      cache_o         => cache,
      cache_seed_o    => cache_seed,
      wait_states_o   => wait_states,
      interrupts_hz_o => interrupts_hz
    );

  console : entity work.board_console
    generic map (
      QUEUE_BITS => CONSOLE_BITS
    )
    port map (
      clk_i        => clk_i,
      rst_i        => rst,
      stop_i       => stop,
      text_valid_i => text_valid,
      text_i       => text_data,
      finished_i   => finished,
      exit_code_i  => exit_code,
      trapped_i    => trapped,
      trap_cause_i => trap_cause,
      trap_pc_i    => trap_pc,
      trap_value_i => trap_value,
      ended_o      => ended,
      data_o       => side_data,
      valid_o      => side_valid,
      ready_i      => side_ready
    );

end architecture rtl;
