-- SPDX-License-Identifier: Apache-2.0
-- The monitors' own taps, which work with no capture going on. Each step comes one cycle after the
-- cycle that it bears, whatever the wait states: AHB gives a write's value that soon.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.chip_pkg.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;

entity chip_steps is
  generic (
    ACCESS_AT_END : boolean -- An access bears the cycle in which it ends, not that of its address.
  );
  port (
    clk_i          : in    std_ulogic;
    rst_i          : in    std_ulogic;
    live_i         : in    std_ulogic;
    retired_i      : in    std_ulogic; -- Code comes from the retirement port.
    priming_i      : in    std_ulogic; -- Accesses come as they end, so reads have their values.
    m2s_i          : in    ahb_m2s_t;
    s2m_i          : in    ahb_s2m_t;
    master_i       : in    std_ulogic_vector(3 downto 0);
    retire_i       : in    retire_t;
    code_kind_o    : out   kind_t;
    code_address_o : out   word_t;
    data_kind_o    : out   kind_t;
    data_address_o : out   word_t;
    lanes_o        : out   std_ulogic_vector(3 downto 0);
    value_o        : out   word_t
  );
end entity chip_steps;

architecture rtl of chip_steps is

  signal ended   : std_ulogic;
  signal stamp   : std_ulogic;
  signal fresh   : std_ulogic := '0';
  signal kind    : kind_t;
  signal address : word_t;
  signal detail  : detail_t;
  signal value   : word_t;
  signal lanes   : std_ulogic_vector(lanes_o'range);

  signal stepped   : std_ulogic;
  signal step      : kind_t;
  signal successor : word_t;

begin

  bus_tap : entity work.ahb_tap
    port map (
      clk_i     => clk_i,
      rst_i     => rst_i,
      live_i    => live_i,
      code_i    => '1',
      m2s_i     => m2s_i,
      s2m_i     => s2m_i,
      master_i  => master_i,
      valid_o   => ended,
      kind_o    => kind,
      address_o => address,
      detail_o  => detail,
      value_o   => value,
      stamp_o   => stamp
    );

  core_tap : entity work.retire_tap
    port map (
      clk_i     => clk_i,
      rst_i     => rst_i,
      live_i    => live_i,
      retire_i  => retire_i,
      valid_o   => stepped,
      kind_o    => step,
      address_o => successor,
      stamp_o   => open
    );

  delay : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      fresh <= stamp;
    end if;
  end process delay;

  code_kind_o    <= step and stepped when retired_i = '1' else kind and (fresh and kind(3));
  code_address_o <= successor when retired_i = '1' else address;

  lanes <= "1111" when detail(1) = '1' else
           std_ulogic_vector(shift_left(unsigned'("00" & detail(0) & '1'),
                                        to_integer(unsigned(address(1 downto 0)))));

  timing : if ACCESS_AT_END generate

    keep : process (clk_i) is
    begin
      if rising_edge(clk_i) then
        data_kind_o    <= kind and ended;
        data_address_o <= address;
        lanes_o        <= lanes;
        value_o        <= value;
      end if;
    end process keep;

  else generate
    data_kind_o    <= kind and ended when priming_i = '1' else kind and fresh;
    data_address_o <= address;
    lanes_o        <= lanes;
    value_o        <= value;
  end generate timing;

end architecture rtl;
