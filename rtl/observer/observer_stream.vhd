-- SPDX-License-Identifier: Apache-2.0
-- Turns the buffer's records into the bytes of a capture. With monitors, their sieve comes first,
-- and their report follows the last frame.

library ieee;
  use ieee.std_logic_1164.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity observer_stream is
  generic (
    WITH_MONITORS : boolean;
    FULL_TIME     : boolean -- If not, a cycle has TIME_BITS.
  );
  port (
    link_clk_i : in    std_ulogic;
    setting_i  : in    setting_t;
    run_i      : in    std_ulogic;
    valid_i    : in    std_ulogic;
    ready_o    : out   std_ulogic;
    kind_i     : in    kind_t;
    address_i  : in    word_t;
    detail_i   : in    detail_t;
    value_i    : in    word_t;
    cycle_i    : in    cycle_t;
    tx_data_o  : out   octet_t;
    tx_valid_o : out   std_ulogic;
    tx_ready_i : in    std_ulogic;
    writing_o  : out   std_ulogic; -- A monitor's register. The next command must wait.
    idle_o     : out   std_ulogic;
    -- To and from observer_chip.
    clk_i     : in    std_ulogic;
    now_i     : in    cycle_t;
    start_i   : in    std_ulogic;
    request_o : out   chip_access_t;
    data_i    : in    word_t;
    busy_i    : in    std_ulogic
  );
end entity observer_stream;

architecture rtl of observer_stream is

  constant TIME_MASK : cycle_t := (63 downto TIME_BITS => to_logic(FULL_TIME), others => '1');

  signal sent_kind    : kind_t;
  signal sent_address : word_t;
  signal sent_detail  : detail_t;
  signal sent_value   : word_t;
  signal sent_cycle   : cycle_t;
  signal sent_valid   : std_ulogic;
  signal sent_ready   : std_ulogic;

  signal stream       : octet_t;
  signal stream_valid : std_ulogic;
  signal encoder_idle : std_ulogic;
  signal chip_byte    : octet_t;
  signal chip_sending : std_ulogic;
  signal chip_idle    : std_ulogic;

begin

  monitoring : if WITH_MONITORS generate

    signal ended : std_ulogic;
    signal done  : std_ulogic;

  begin

    sieve : entity work.chip_sieve
      port map (
        clk_i      => clk_i,
        start_i    => start_i,
        now_i      => now_i,
        link_clk_i => link_clk_i,
        setting_i  => setting_i,
        run_i      => run_i,
        valid_i    => valid_i,
        ready_o    => ready_o,
        kind_i     => kind_i,
        address_i  => address_i,
        detail_i   => detail_i,
        value_i    => value_i,
        cycle_i    => cycle_i,
        valid_o    => sent_valid,
        ready_i    => sent_ready,
        kind_o     => sent_kind,
        address_o  => sent_address,
        detail_o   => sent_detail,
        value_o    => sent_value,
        cycle_o    => sent_cycle,
        ended_o    => ended
      );

    envoy : entity work.chip_link
      port map (
        link_clk_i => link_clk_i,
        setting_i  => setting_i,
        run_i      => run_i,
        ended_i    => ended and encoder_idle,
        tx_data_o  => chip_byte,
        tx_valid_o => chip_sending,
        tx_ready_i => tx_ready_i,
        writing_o  => writing_o,
        done_o     => done,
        clk_i      => clk_i,
        request_o  => request_o,
        data_i     => data_i,
        busy_i     => busy_i
      );

    chip_idle <= not writing_o and (done or not ended);

  else generate
    sent_valid   <= valid_i;
    sent_kind    <= kind_i;
    sent_address <= address_i;
    sent_detail  <= detail_i;
    sent_value   <= value_i;
    sent_cycle   <= cycle_i;
    ready_o      <= sent_ready;
    writing_o    <= '0';
    chip_idle    <= '1';
    chip_sending <= '0';
    chip_byte    <= x"00";
    request_o    <= CHIP_NO_ACCESS;
  end generate monitoring;

  coder : entity work.observer_encoder
    port map (
      clk_i      => link_clk_i,
      rst_i      => not run_i,
      valid_i    => sent_valid,
      ready_o    => sent_ready,
      kind_i     => sent_kind,
      address_i  => sent_address,
      detail_i   => sent_detail,
      value_i    => sent_value,
      cycle_i    => sent_cycle and TIME_MASK,
      tx_data_o  => stream,
      tx_valid_o => stream_valid,
      tx_ready_i => tx_ready_i,
      idle_o     => encoder_idle
    );

  tx_data_o  <= chip_byte when chip_sending = '1' else stream;
  tx_valid_o <= stream_valid or chip_sending;
  idle_o     <= chip_idle and encoder_idle;

end architecture rtl;
