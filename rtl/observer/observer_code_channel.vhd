-- SPDX-License-Identifier: Apache-2.0
-- The channel for code that is not on the data's bus: the retirement port's if the mode says so,
-- and otherwise that of a bus for instructions.
--
-- The retirement port shows a trap only later, with an earlier time. So a capture that ends in a
-- silence gets a last step, of KIND_FETCH, which bears the cycle at which that silence began.

library ieee;
  use ieee.std_logic_1164.all;
  use work.retire_pkg.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer_code_channel is
  generic (
    INDEX_BITS      : positive;
    RANGES          : natural;
    WITH_RETIRE_TAP : boolean;
    RETIRE_PC_ONLY  : boolean;
    WITH_FETCHES    : boolean
  );
  port (
    link_clk_i      : in    std_ulogic;
    setting_i       : in    setting_t;
    mode_i          : in    std_ulogic_vector(MODE_FLOW downto MODE_RETIRE);
    clk_i           : in    std_ulogic;
    rst_i           : in    std_ulogic;
    live_i          : in    std_ulogic;
    cycle_i         : in    cycle_t;
    retire_i        : in    retire_t;
    fetch_kind_i    : in    kind_t;
    fetch_address_i : in    word_t;
    kind_o          : out   kind_t;
    address_o       : out   word_t;
    detail_o        : out   detail_t;
    value_o         : out   word_t;
    cycle_o         : out   cycle_t
  );
end entity observer_code_channel;

architecture rtl of observer_code_channel is

  signal retiring     : std_ulogic;
  signal fetching     : std_ulogic;
  signal step_valid   : std_ulogic;
  signal step_kind    : kind_t;
  signal step_address : word_t;
  signal step_stamp   : std_ulogic;
  signal silent       : std_ulogic := '0';
  signal cut          : std_ulogic;
  signal valid        : std_ulogic;
  signal kind         : kind_t;
  signal address      : word_t;

begin

  retiring <= to_logic(WITH_RETIRE_TAP) and mode_i(MODE_RETIRE);
  fetching <= to_logic(WITH_FETCHES) and not retiring;

  core_tap : entity work.retire_tap
    generic map (
      PC_ONLY => RETIRE_PC_ONLY
    )
    port map (
      clk_i     => clk_i,
      rst_i     => rst_i,
      live_i    => live_i and retiring,
      retire_i  => retire_i,
      valid_o   => step_valid,
      kind_o    => step_kind,
      address_o => step_address,
      stamp_o   => step_stamp
    );

  listen : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      silent <= live_i and retiring and not step_stamp;
    end if;
  end process listen;

  cut     <= silent and not live_i;
  valid   <= to_logic(fetch_kind_i /= KIND_NONE) when fetching = '1' else step_valid or cut;
  kind    <= fetch_kind_i when fetching = '1' else KIND_FETCH when cut = '1' else step_kind;
  address <= fetch_address_i when fetching = '1' else step_address;

  core_filter : entity work.observer_channel
    generic map (
      INDEX_BITS => INDEX_BITS,
      RANGES     => RANGES
    )
    port map (
      link_clk_i   => link_clk_i,
      setting_i    => setting_i,
      clk_i        => clk_i,
      rst_i        => rst_i,
      enable_i     => retiring or fetching,
      prefetches_i => fetching,
      flow_i       => mode_i(MODE_FLOW),
      cycle_i      => cycle_i,
      valid_i      => valid,
      kind_i       => kind,
      address_i    => address,
      detail_i     => (others => '0'),
      value_i      => (others => '0'),
      stamp_i      => step_stamp or fetching,
      kind_o       => kind_o,
      address_o    => address_o,
      detail_o     => detail_o,
      value_o      => value_o,
      cycle_o      => cycle_o
    );

end architecture rtl;
