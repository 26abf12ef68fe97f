-- SPDX-License-Identifier: Apache-2.0
-- The link's way to the monitors' registers: it writes them for the host, and reports them after
-- the stream's last frame. Each access is a handshake with the SoC's clock.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_link is
  port (
    link_clk_i : in    std_ulogic;
    setting_i  : in    setting_t;
    run_i      : in    std_ulogic;
    ended_i    : in    std_ulogic; -- The last frame has been sent.
    tx_data_o  : out   octet_t;
    tx_valid_o : out   std_ulogic;
    tx_ready_i : in    std_ulogic;
    writing_o  : out   std_ulogic; -- The next command must wait.
    done_o     : out   std_ulogic; -- No report is due.
    clk_i      : in    std_ulogic;
    request_o  : out   chip_access_t;
    data_i     : in    word_t;
    busy_i     : in    std_ulogic
  );
end entity chip_link;

architecture rtl of chip_link is

  signal index    : unsigned(chip_index_t'range) := (others => '0');
  signal word     : word_t := (others => '0');
  signal writing  : std_ulogic := '0';
  signal asked    : std_ulogic := '0';
  signal heard    : std_ulogic_vector(0 downto 0);
  signal valid    : std_ulogic := '0';
  signal served   : std_ulogic := '0';
  signal answered : std_ulogic_vector(0 downto 0);
  signal waiting  : std_ulogic;

  signal registers_left : unsigned(15 downto 0) := (others => '0');
  signal buckets_left   : unsigned(15 downto 0) := (others => '0');
  signal bytes_left     : unsigned(2 downto 0) := (others => '0');
  signal due            : std_ulogic := '0';
  signal reading        : std_ulogic := '0';
  signal check          : unsigned(31 downto 0) := (others => '0');

begin

  to_soc : entity work.observer_synchroniser
    generic map (
      BITS => 1
    )
    port map (
      clk_i   => clk_i,
      rst_i   => '0',
      level_i => (0 => asked),
      level_o => heard
    );

  to_link : entity work.observer_synchroniser
    generic map (
      BITS => 1
    )
    port map (
      clk_i   => link_clk_i,
      rst_i   => '0',
      level_i => (0 => served),
      level_o => answered
    );

  serve : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      valid  <= (heard(0) xor served) and not (valid or busy_i);
      served <= served xor valid;
    end if;
  end process serve;

  waiting <= asked xor answered(0);

  ask : process (link_clk_i) is
  begin
    if rising_edge(link_clk_i) then
      if writes(setting_i, REGISTER_CHIP_INDEX) then
        index <= unsigned(setting_i.operand(index'range));
      elsif writes(setting_i, REGISTER_CHIP_DATA) then
        word    <= setting_i.operand(word'range);
        writing <= '1';
        asked   <= not asked;
      elsif writes(setting_i, REGISTER_CHIP_REPORT) then
        registers_left <= unsigned(setting_i.operand(15 downto 0));
        buckets_left   <= unsigned(setting_i.operand(31 downto 16));
        index          <= to_unsigned(CHIP_MONITOR, index'length);
        check          <= (others => '1');
        due            <= '1';
      elsif bytes_left /= 0 then
        if tx_ready_i = '1' then
          word       <= x"00" & word(31 downto 8);
          bytes_left <= bytes_left - 1;
        end if;
      elsif (ended_i and due and not (waiting or reading)) = '1' then
        if registers_left = 0 and buckets_left = 0 then
          word       <= word_t(check);
          bytes_left <= "100";
          due        <= '0';
        else
          writing <= '0';
          reading <= '1';
          asked   <= not asked;
        end if;
      elsif (reading and not waiting) = '1' then
        reading    <= '0';
        word       <= data_i;
        check      <= (check(30 downto 0) & check(31)) + unsigned(data_i);
        bytes_left <= "100";
        index      <= index + 1;
        if registers_left = 0 then
          buckets_left <= buckets_left - 1;
        else
          registers_left <= registers_left - 1;
        end if;
        if registers_left = 1 then
          index <= to_unsigned(CHIP_HISTOGRAM, index'length);
        end if;
      end if;
      if run_i = '0' then
        reading    <= '0';
        bytes_left <= (others => '0');
      end if;
      if setting_i.clear_slots = '1' then
        due <= '0';
      end if;
    end if;
  end process ask;

  request_o  <= (valid, writing, chip_index_t(index), word);
  tx_data_o  <= word(7 downto 0);
  tx_valid_o <= to_logic(bytes_left /= 0);
  writing_o  <= waiting and writing;
  done_o     <= not due and to_logic(bytes_left = 0);

end architecture rtl;
