-- SPDX-License-Identifier: Apache-2.0
-- Turns AHB transfers into steps. Each leaves when its data phase ends, and bears the cycle in
-- which its address was accepted. Only master 0 fetches code. The first fetch is a jump.
-- A transfer that is answered with RETRY or SPLIT counts only when it is repeated.
--
-- With WITH_OPEN, an access that has not ended at the stop leaves as KIND_OPEN. It does so a cycle
-- later, to follow the last step of the retire tap.

library ieee;
  use ieee.std_logic_1164.all;
  use work.ahb_pkg.all;
  use work.step_pkg.all;

entity ahb_tap is
  generic (
    BIG_ENDIAN   : boolean := false;
    WITH_OPEN    : boolean := false;
    MARKED_JUMPS : boolean := true -- If not, any break in the fetch addresses is a jump.
  );
  port (
    clk_i     : in    std_ulogic;
    rst_i     : in    std_ulogic;
    live_i    : in    std_ulogic; -- This cycle is observed.
    code_i    : in    std_ulogic; -- Fetches are wanted.
    m2s_i     : in    ahb_m2s_t;
    s2m_i     : in    ahb_s2m_t;
    retry_i   : in    std_ulogic := '0'; -- AHB 2.0's HRESP(1).
    master_i  : in    std_ulogic_vector(3 downto 0);
    valid_o   : out   std_ulogic;
    kind_o    : out   kind_t;
    address_o : out   word_t;
    detail_o  : out   detail_t;
    value_o   : out   word_t;
    stamp_o   : out   std_ulogic
  );
end entity ahb_tap;

architecture rtl of ahb_tap is

  -- The transfer in its data phase.
  signal kind    : kind_t   := KIND_NONE;
  signal address : word_t   := (others => '0');
  signal detail  : detail_t := (others => '0');

  signal next_fetch : kind_t                := KIND_JUMP;
  signal fetched    : halfwords_t := (others => '0'); -- The last halfword.
  signal onward     : std_ulogic := '1'; -- It need not be fetched again.
  signal data       : word_t;
  signal cut        : std_ulogic;
  signal done       : std_ulogic;

begin

  cut  <= to_logic(WITH_OPEN and is_access(kind) and not is_open(kind)) and not live_i;
  done <= s2m_i.hready when live_i = '1' else
          not cut;

  accept : process (clk_i) is
    variable is_fetch : boolean;
  begin
    if rising_edge(clk_i) then
      is_fetch := m2s_i.hprot(0) = '0' and master_i = "0000";

      if done = '1' then
        kind    <= KIND_NONE;
        address <= m2s_i.haddr;
        detail  <= master_i & m2s_i.hsize(1 downto 0);
      end if;

      if cut = '1' then
        kind <= kind or KIND_OPEN;
      end if;

      if s2m_i.hready = '1' and live_i = '1' then
        if not is_fetch then
          if m2s_i.htrans(1) = '1' then
            kind <= KIND_WRITE when m2s_i.hwrite = '1' else KIND_READ;
          end if;
        elsif code_i = '1' and m2s_i.htrans(1) = '1' then
          kind       <= next_fetch;
          next_fetch <= KIND_FETCH;
          if not MARKED_JUMPS then
            fetched <= m2s_i.haddr(31 downto 2) & (m2s_i.haddr(1) or m2s_i.hsize(1));
            onward  <= '1';
            if not follows(fetched, onward, m2s_i.haddr(31 downto 1)) then
              kind <= KIND_JUMP;
            end if;
          end if;
        elsif MARKED_JUMPS and code_i = '1' and m2s_i.htrans = HTRANS_IDLE then
          if m2s_i.hburst = MARK_JUMP then
            kind       <= KIND_ORIGIN;
            next_fetch <= KIND_JUMP;
          elsif m2s_i.hburst = MARK_INTERRUPT then
            kind       <= KIND_ORIGIN;
            next_fetch <= KIND_INTERRUPT;
          elsif m2s_i.hburst = MARK_EXCEPTION then
            kind       <= KIND_ORIGIN;
            next_fetch <= KIND_EXCEPTION;
          end if;
        end if;
      end if;

      -- The master follows a retried transfer with an idle one, so nothing above is undone, and
      -- the transfer's address differs from `fetched` in bit 1 at most.
      if retry_i = '1' and (kind = KIND_FETCH or kind = KIND_JUMP) then
        next_fetch <= kind;
        fetched(1) <= address(1);
        onward     <= '0';
      end if;

      if rst_i = '1' then
        kind       <= KIND_NONE;
        next_fetch <= KIND_JUMP;
      end if;
    end if;
  end process accept;

  -- A jump happened even if its fetch fails or the capture ends first. An access did not.
  valid_o   <= done and not retry_i when is_code(kind) else
               '1' when WITH_OPEN and is_open(kind) else
               to_logic(is_access(kind)) and live_i and s2m_i.hready and
               not (s2m_i.hresp or retry_i);
  kind_o    <= kind;
  address_o <= address;
  detail_o  <= detail;
  value_o   <= little_lanes(data, detail(1 downto 0)) when BIG_ENDIAN else
               data;
  data      <= m2s_i.hwdata when kind(0) = '1' else
               s2m_i.hrdata;
  stamp_o   <= done;

end architecture rtl;
